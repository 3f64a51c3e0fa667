#include "launcher/setup/closed_files.hpp"

#include <algorithm>

#include "engine/data/usual_places.hpp"
#include "launcher/base/tree_walk.hpp"

namespace execgate {

void close_roots_files(FilePlan& plan) {
  for (PathGrant& grant : plan.rules.grants) {
    if (grant.layer || std::ranges::count(usual_places::holding_secrets, grant.path) == 0) continue;
    walk_tree(grant.path, [&](const std::string& path, unsigned char type) {
      struct stat status{};
      if (type == DT_LNK || !grant.covers(path) || ::lstat(path.c_str(), &status) != 0) return Walk::skip;
      const mode_t needed = S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH;
      if ((status.st_mode & needed) == 0) return grant.except.push_back(path), Walk::skip;
      return std::ranges::count(usual_places::code_folders, base_name(path)) > 0 ? Walk::skip : Walk::go_on;
    });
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
