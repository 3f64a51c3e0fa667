#include "launcher/setup/closed_files.hpp"

#include <algorithm>

#include "engine/data/usual_places.hpp"
#include "launcher/base/tree_walk.hpp"

namespace execgate {
namespace {

bool is_granted_anyway(const PathRules& rules, const std::string& path) {
  const auto covers = [&](const PathGrant& grant) { return grant.layer && grant.covers(path); };
  return rules.in_write_area(path) || std::ranges::any_of(rules.grants, covers);
}

Walk close_if_private(const PathRules& rules, PathGrant& grant, const std::string& path) {
  struct stat status{};
  if (!grant.covers(path) || ::lstat(path.c_str(), &status) != 0) return Walk::skip;
  const mode_t needed = S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH;
  if ((status.st_mode & needed) == 0) return grant.except.push_back(path), Walk::skip;
  const bool is_searched = S_ISDIR(status.st_mode) && !is_granted_anyway(rules, path) &&
                           std::ranges::count(usual_places::code_folders, base_name(path)) == 0;
  return is_searched ? Walk::go_on : Walk::skip;
}

// A mount on the host's own file would go when the host replaces that, as passwd does with /etc/shadow.
void rebuild_folders_of(FilePlan& plan, const Words& closed) {
  std::set<std::string> folders;
  for (const std::string& path : closed) {
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      folders.emplace(folder_of(path));
  }
  for (const std::string& folder : folders) {
    plan.rebuilt_folders.push_back({Mount::Kind::tmpfs, folder, "755"});
    for (const std::string& name : list_folder(folder).value_or(Words{})) {
      const std::string path = path_in(folder, name);
      const auto text = read_link(path);
      plan.rebuilt_folders.push_back(
          {text ? Mount::Kind::link : Mount::Kind::bind, path, text.value_or(path)});
    }
  }
}

}  // namespace

void close_roots_files(FilePlan& plan) {
  for (PathGrant& grant : plan.rules.grants) {
    if (std::ranges::count(usual_places::holding_secrets, grant.path) == 0 ||
        is_granted_anyway(plan.rules, grant.path))
      continue;
    walk_tree(grant.path, [&](const std::string& path, unsigned char type) {
      return type == DT_LNK ? Walk::skip : close_if_private(plan.rules, grant, path);
    });
    if (plan.machine == Machine::own) rebuild_folders_of(plan, grant.except);
  }
}

void close_fifos(FilePlan& plan) {
  constexpr size_t max_entries = 2000;
  const PathRules inside = plan.rules_inside();
  for (const PathGrant& grant : plan.rules.grants) {
    const auto is_around = [&](const std::string& folder) { return is_within(grant.path, folder); };
    if (!grant.layer || grant.access != Access::read ||
        (!plan.has_engine && std::ranges::none_of(inside.private_folders, is_around)))
      continue;
    size_t entries = 0;
    walk_tree(grant.path, [&](const std::string& path, unsigned char type) {
      if (plan.rules.in_write_area(path)) return Walk::skip;
      if (type == DT_FIFO) plan.unreachable.push_back(path);
      return ++entries < max_entries ? Walk::go_on : Walk::stop;
    });
  }
}

}  // namespace execgate
