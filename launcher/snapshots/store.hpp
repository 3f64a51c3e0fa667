#pragma once

#include <ctime>
#include <memory>

#include "launcher/snapshots/objects.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

struct Snapshot {
  enum class Kind { start, command, end, undo };
  Kind kind = Kind::start;
  uint64_t run = 0;      // the id of its run's start; for an undo, of the newest run's
  std::string before{};  // the command that waited for it, printable
  uint64_t goes_to = 0;  // the snapshot that an undo went back to
  Content top{};
  uint64_t id = 0;
  std::time_t time = 0;

  std::string_view kind_name() const;
};

using Snapshots = std::vector<Snapshot>;  // oldest first

// One workspace's snapshots: a folder with the file `store` (the format's version and the workspace's path),
// `log` (a line for each snapshot) and packs. Several processes may have it open.
class SnapshotStore {
 public:
  static std::string folder_of_all(const Places& places) { return places.state + "/snapshots"; }
  static std::string folder_for(const Places& places, const std::string& workspace);
  static bool exists(const std::string& folder);
  static Result<std::unique_ptr<SnapshotStore>> open(const std::string& folder);
  static Result<std::unique_ptr<SnapshotStore>> open_or_create(const Places& places,
                                                               const std::string& workspace);

  const std::string& folder() const { return folder_; }
  const std::string& workspace() const { return workspace_; }
  Objects& objects() { return objects_; }

  // The objects of all these can be read afterwards.
  Result<Snapshots> list();
  // Commits the objects, and gives the snapshot its id and time. A start also gets its `run`.
  Result<Snapshot> add(Snapshot snapshot);
  // Waits until what was added would outlive a power cut.
  Result<> sync();

  // False where another process has the store open. After that, this one must not use it.
  bool take_for_itself();
  // Only once it has taken it.
  Result<> replace_list(const Snapshots& snapshots);

 private:
  SnapshotStore(std::string folder, std::string workspace, Fd lock)
      : folder_(std::move(folder)),
        workspace_(std::move(workspace)),
        lock_(std::move(lock)),
        objects_(folder_) {}

  std::string folder_;
  std::string workspace_;
  Fd lock_;
  Objects objects_;
  bool has_unsynced_line_ = false;
};

}  // namespace execgate
