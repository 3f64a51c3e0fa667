#pragma once

#include "launcher/snapshots/changes.hpp"
#include "launcher/snapshots/progress.hpp"

namespace execgate {

// In each change, `before` is what is there now and `after` is what is wanted.
struct UndoPlan {
  PathChanges steps;
  PathChanges lost;  // left out of the snapshot, and now gone or different; or unreadable now
  PathChanges kept;  // new, but not in any snapshot, so they are not removed
};

Result<UndoPlan> plan_undo(const Objects& objects, const Content& now, const Content& target,
                           const Words& chosen);

// Follows no link, replaces each file in one step, and leaves alone one that has changed since the plan.
// It goes on after a step has failed, and gives those failures.
Words carry_out(const PathChanges& steps, const Objects& objects, const std::string& workspace,
                Progress& progress);

}  // namespace execgate
