#pragma once

#include "launcher/kernel/lineage.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// A container's workspace goes with it, and a run inside another has the outer one's snapshots.
inline bool wants_snapshots(const RunOptions& options, const LoadedPolicy& loaded) {
  if (options.snapshots) return *options.snapshots;
  return loaded.profile->name != "none" && ::getpid() != 1 && !Lineages::is_in_any_run(::getpid());
}

}  // namespace execgate
