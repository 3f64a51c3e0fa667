#pragma once

#include "launcher/setup/mount_plan.hpp"

namespace execgate {

// The steps that take a running view to a changed plan. Nothing is unmounted: each goes on top of what is
// there, so that no process loses its current folder. `visible` is the view's mounts, and is brought up to
// date.
Result<std::vector<Mount>> plan_mount_changes(const FilePlan& plan, const SetupRequest& request,
                                              std::vector<Mount>& visible);

}  // namespace execgate
