#include "launcher/gates/file/guarded_mounts.hpp"

#include <algorithm>

namespace execgate {
namespace {

bool holds_guarded_paths(const PathRules& rules, const std::string& folder) {
  const auto is_hidden_there = [&](const ProtectedPath& protection) {
    return protection.hidden && protection.layer && protection.reaches_into(folder);
  };
  const auto overlaps = [&](const std::string& root) {
    return is_within(root, folder) || is_within(folder, root);
  };
  return std::ranges::any_of(rules.protected_paths, is_hidden_there) ||
         (rules.file_write.decision != Decision::allow && std::ranges::any_of(rules.workspace, overlaps));
}

}  // namespace

void GuardedMounts::note(const SandboxDescription& sandbox, const View& view) {
  for (const Mount& mount : sandbox.mounts) {
    const std::string& path = mount.target;
    struct stat on_host{};
    if (!(mount.shows_host() || mount.kind == Mount::Kind::pin) || sandbox.files.is_private(path) ||
        !holds_guarded_paths(sandbox.files, path) || ::lstat(path.c_str(), &on_host) != 0 ||
        !S_ISDIR(on_host.st_mode))
      continue;
    const Fd root = open_without_links(path, view.root());
    const auto status = status_of(root.get());
    const auto id = mount_id_of(root.get());
    const bool is_there = status && id && FileId::of(*status) == FileId::of(on_host);
    if (is_there) targets_.try_emplace(*id, path);
    if (noted_.insert(path).second && !is_there) lost_ = path;
  }
}

Result<> GuardedMounts::check(int file, std::string_view path) const {
  if (noted_.empty()) return {};
  const auto known = targets_.find(TRY(mount_id_of(file)));
  const std::string& moved =
      known != targets_.end() && !is_within(path, known->second) ? known->second : lost_;
  if (moved.empty()) return {};
  return fail("{} has been moved, and the policy guards it by its path. Start the run again",
              shell_quoted(moved));
}

}  // namespace execgate
