#pragma once

#include "launcher/snapshots/store.hpp"

namespace execgate {

// One workspace's store.
struct StoredSnapshots {
  std::string folder;
  std::string workspace;
  uint64_t bytes = 0;
  std::time_t newest = 0;  // when its last snapshot was taken
  bool in_use = false;     // by a run, a diff or an undo
};

// Without those in a format that this version cannot read.
std::vector<StoredSnapshots> stored_snapshots(const Places& places);
// Refuses a store that is in use.
Result<> remove_snapshots(const StoredSnapshots& stored);

// The newest run stays at any age, and the newest two at any size.
struct SnapshotLimits {
  std::time_t age = std::time_t{14} * 24 * 3600;
  uint64_t more_bytes = uint64_t{2} << 30U;  // than those two need
};

// Removes the runs that are past the limits, oldest first, and gives the bytes that were freed. It does
// nothing to a store that is in use.
Result<uint64_t> expire_snapshots(const std::string& folder);
// For one that is open. It must not be used afterwards.
Result<uint64_t> expire_snapshots(SnapshotStore& store, SnapshotLimits limits = {});

}  // namespace execgate
