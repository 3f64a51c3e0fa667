#include "launcher/run/snapshot_setup.hpp"

#include "launcher/setup/box_plan.hpp"

namespace execgate {

// A container's workspace goes with it, and a run inside another has the outer one's snapshots.
bool wants_snapshots(const SetupRequest& request) {
  if (request.options.snapshots) return *request.options.snapshots;
  if (request.box != nullptr && !request.box->own_workspace.empty()) return false;
  return request.loaded.profile->name != "none" && ::getpid() != 1 &&
         !Lineages::share_a_sandbox(::getpid(), ::getppid());
}

Result<std::unique_ptr<RunSnapshots>> begin_snapshots(EventLoop& loop, const Places& places,
                                                      const SandboxDescription& sandbox, ExecJudge& judge) {
  if (sandbox.files.workspace[0] != sandbox.plan.rules.workspace[0])
    return fail("--snapshots on needs a workspace on the host, and this box has none");
  PathRules rules = sandbox.plan.rules;
  // Unconfined, the agent can change what the policy hides.
  if (!sandbox.confines_files)
    std::erase_if(rules.protected_paths, [](const ProtectedPath& each) { return each.layer.has_value(); });
  auto snapshots = TRY(RunSnapshots::begin(loop, places, rules));
  judge.before_destructive = std::bind_front(&RunSnapshots::take_before, snapshots.get());
  return snapshots;
}

}  // namespace execgate
