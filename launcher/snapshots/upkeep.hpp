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

// Removes the runs that ended more than 14 days ago, and the oldest of those that need more than 2 GiB beyond
// the newest, which always stays. Does nothing to a store that is in use. Gives the bytes that were freed.
Result<uint64_t> expire_snapshots(const std::string& folder);
// The same, for one that is open. It must not be used afterwards.
Result<uint64_t> expire_snapshots(SnapshotStore& store);

}  // namespace execgate
