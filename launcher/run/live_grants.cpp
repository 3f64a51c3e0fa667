#include "launcher/run/live_grants.hpp"

#include <algorithm>

#include "launcher/setup/closed_files.hpp"

namespace execgate {

Result<> grant_live(const Entry& entry, Access access, const SetupRequest& request,
                    SandboxDescription& sandbox, const Namespaces& namespaces) {
  FilePlan plan = sandbox.plan;
  const Location location = locate(path_in(request.loaded.workspace, entry.text));
  const std::string& path = location.real;
  if (!location.exists) return fail("it does not exist");
  if (plan.is_forgeable(location)) return fail("it is reached by a link that the sandbox can change");
  if (is_within(request.places.sandbox, path)) return fail("it holds the sandbox's own folders");
  // Landlock's grants cannot grow, but they cover what is mounted below a folder of the sandbox's own.
  const auto is_around = [&](const std::string& folder) { return is_within(path, folder); };
  if (access == Access::write && sandbox.files.brokering() == Brokering::none &&
      std::ranges::none_of(sandbox.files.private_folders, is_around)) {
    return fail(
        "a running sandbox can be given more to write only in the home folder and the temporary ones");
  }
  plan.add(location, {"", access, entry.text, entry.layer});
  close_fifos(plan);
  if (plan.rules_inside().brokering() != sandbox.files.brokering()) return fail("it holds a hidden file");

  std::vector<Mount> mounts = plan_mounts(plan, request);
  std::vector<Mount> added;
  for (const Mount& mount : mounts) {
    const auto is_same = [&](const Mount& old) {
      return old.target == mount.target && old.kind == mount.kind && old.writable == mount.writable;
    };
    if (mount.kind == Mount::Kind::file || std::ranges::any_of(sandbox.mounts, is_same)) continue;
    const auto lies_below = [&](const Mount& old) {
      return old.target != mount.target && is_within(old.target, mount.target);
    };
    if (mount.kind != Mount::Kind::pin && std::ranges::any_of(sandbox.mounts, lies_below))
      return fail("it holds something that is granted already");
    added.push_back(mount);
  }
  TRY(namespaces.mount_more(added));
  sandbox.files = plan.rules_inside();
  sandbox.plan = std::move(plan);
  sandbox.mounts = std::move(mounts);
  return {};
}

}  // namespace execgate
