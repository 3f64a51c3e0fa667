#pragma once

#include "engine/files/path_rules.hpp"
#include "launcher/snapshots/progress.hpp"
#include "launcher/snapshots/tree.hpp"

namespace execgate {

constexpr uint64_t max_snapshot_file_size = uint64_t{100} << 20U;

struct ScanRequest {
  std::string workspace;
  std::string git_folder{};  // of a linked worktree or a submodule; only its settings and hooks are taken
  std::vector<ProtectedPath> hidden{};
  // Earlier snapshots, or empty. Files that are as in `previous` are not read again. A folder that
  // `reference` holds is not left out, whatever it looks like now.
  Content previous{};
  Content reference{};
  // For an undo to `reference`: all that it would overwrite is read afresh, and held whatever its size.
  bool is_for_undo = false;
  // Without a policy at hand, what those two snapshots have as hidden stays so.
  bool inherits_hidden = false;
  // While no sandbox runs, the user's own unreadable files are made readable for a moment.
  bool may_change_modes = false;
};

// Puts the workspace into `objects`, uncommitted, and gives the top tree. It follows no link.
Result<Content> scan_workspace(Objects& objects, const ScanRequest& request, Progress& progress);

}  // namespace execgate
