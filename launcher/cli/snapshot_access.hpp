#pragma once

#include "launcher/cli/subcommand.hpp"
#include "launcher/snapshots/scan.hpp"
#include "launcher/snapshots/store.hpp"

namespace execgate {

Option snapshot_workspace_option();

// What `diff`, `snapshots` and `undo` start from.
struct WorkspaceHistory {
  // That of --workspace; or else of the current folder, or of the nearest one above it in the same
  // repository. Where there is none, `snapshots` is empty and `store` is null.
  static Result<WorkspaceHistory> open(const Arguments& arguments);
  // The same, but an error where there is none.
  static Result<WorkspaceHistory> open_with_a_run(const Arguments& arguments);

  const Snapshot& newest_start() const;
  // The newest snapshot that the run itself took.
  const Snapshot& last_of_run(uint64_t run) const;
  // The PATH arguments, as changes spell them. An error for one that neither snapshot has.
  Result<Words> chosen_paths(const Arguments& arguments, const Content& one, const Content& other) const;
  // The workspace as it is now, uncommitted.
  enum class Purpose { diff, undo };
  Result<Content> scan(const Snapshot& reference, Purpose purpose) const;

  Places places;
  std::string workspace;
  std::unique_ptr<SnapshotStore> store{};
  Snapshots snapshots{};
};

// "2027-01-04 15:04:05", in the user's time zone.
std::string local_time_text(std::time_t time);
// "2027-01-04T15:04:05Z"
std::string utc_time_text(std::time_t time);
// "the start of a run", "before `rm -r src`"
std::string occasion_of(const Snapshot& snapshot);

}  // namespace execgate
