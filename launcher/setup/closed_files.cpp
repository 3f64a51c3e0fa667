#include "launcher/setup/closed_files.hpp"

#include <algorithm>

#include "engine/data/usual_places.hpp"
#include "launcher/base/tree_walk.hpp"

namespace execgate {
namespace {

// The start searches so many entries of each folder at the top, and so many in all.
constexpr size_t max_entries_each = 10'000;
constexpr size_t max_entries_in_all = 50'000;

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

Words close_roots_files(FilePlan& plan) {
  Words too_large;
  size_t entries = 0;
  for (PathGrant& grant : plan.rules.grants) {
    if (std::ranges::count(usual_places::holding_secrets, grant.path) == 0 ||
        is_granted_anyway(plan.rules, grant.path))
      continue;
    Words names = list_folder(grant.path).value_or(Words{});
    std::ranges::sort(names);
    for (const std::string& name : names) {
      const std::string top = path_in(grant.path, name);
      if (close_if_private(plan.rules, grant, top) == Walk::skip) continue;
      const size_t known = grant.except.size();
      const size_t limit = std::min(entries + max_entries_each, max_entries_in_all);
      walk_tree(top, [&](const std::string& path, unsigned char type) {
        if (++entries > limit) return Walk::stop;
        return type == DT_LNK ? Walk::skip : close_if_private(plan.rules, grant, path);
      });
      if (entries <= limit) continue;
      grant.except.resize(known);
      grant.except.push_back(too_large.emplace_back(top));
    }
    if (plan.machine == Machine::own) rebuild_folders_of(plan, grant.except);
  }
  return too_large;
}

void warn_of_unsearched(FilePlan& plan, Words folders) {
  std::erase_if(folders, [&](const std::string& folder) { return plan.rules.may_read(folder); });
  if (folders.empty()) return;
  plan.warnings.push_back(
      fmt::format("too large to search for files that only root may read, and so closed but for the programs "
                  "on PATH: {}. "
                  "To open a folder, add it to filesystem.read",
                  shell_line(folders)));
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
