#pragma once

#include <thread>

#include "launcher/base/event_loop.hpp"
#include "launcher/snapshots/scan.hpp"
#include "launcher/snapshots/store.hpp"

namespace execgate {

// The snapshots of one run. Main thread only.
class RunSnapshots {
 public:
  // Takes the first. `rules` says what the workspace is, and what the sandbox cannot change in it.
  static Result<std::unique_ptr<RunSnapshots>> begin(EventLoop& loop, const Places& places,
                                                     const PathRules& rules);
  ~RunSnapshots() { stop(); }

  // Takes one in another thread, and then calls `then` from the loop.
  using Then = std::function<void(const Result<>&)>;
  void take_before(std::string command, Then then);
  // Drops the commands that still wait.
  void stop();
  // Once the sandbox has ended: takes the last, prints the summary and removes old snapshots.
  void finish();

 private:
  struct Waiting {
    std::string command;
    Then then;
  };
  RunSnapshots(EventLoop& loop, std::unique_ptr<SnapshotStore> store, ScanRequest request)
      : loop_(loop), store_(std::move(store)), request_(std::move(request)) {}

  Result<> take(Snapshot::Kind kind, const Words& commands, Progress& progress);
  void serve_waiting();
  void release(const Result<>& result);

  EventLoop& loop_;
  Fd git_folder_lock_;
  // These three are the worker's while there is one.
  std::unique_ptr<SnapshotStore> store_;
  ScanRequest request_;
  uint64_t run_ = 0;

  std::vector<Waiting> waiting_;  // for the next snapshot
  std::vector<Waiting> served_;   // by the one that is being taken
  std::shared_ptr<Progress> progress_;
  Subscription notice_;
  std::thread worker_;
};

}  // namespace execgate
