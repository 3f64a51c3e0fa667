#pragma once

#include "launcher/snapshots/changes.hpp"

namespace execgate {

struct ReviewedChange {
  PathChange change;
  std::string runs_outside;  // what kind of thing it is, if it runs by itself outside the sandbox; printable
};

// What a person wants to see of the changes between two snapshots.
struct Review {
  std::vector<ReviewedChange> changes;  // without the folders that only hold other changes
  bool has_new_history = false;         // git's own files are not among them, unless they were chosen
};

Result<Review> review_changes(const Objects& objects, const Content& before, const Content& after,
                              const Words& chosen = {});

// "not in the snapshots: a, b", or empty.
Result<std::string> left_out_line(const Objects& objects, const Content& top);

// For a command that the user is told to run: empty, or with a space before it.
std::string workspace_flag(const std::string& workspace);

// The lines for the end of a run. None where nothing happened.
Result<Words> summary_of_run(const Objects& objects, const std::string& workspace, const Content& start,
                             const Content& end);

}  // namespace execgate
