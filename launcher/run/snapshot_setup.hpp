#pragma once

#include "launcher/gates/exec/exec_judge.hpp"
#include "launcher/setup/description.hpp"
#include "launcher/snapshots/run_snapshots.hpp"

namespace execgate {

bool wants_snapshots(const SetupRequest& request);

// Takes the first, and has destructive commands wait for theirs.
Result<std::unique_ptr<RunSnapshots>> begin_snapshots(EventLoop& loop, const Places& places,
                                                      const SandboxDescription& sandbox, ExecJudge& judge);

}  // namespace execgate
