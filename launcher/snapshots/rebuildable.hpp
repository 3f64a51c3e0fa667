#pragma once

#include <mutex>
#include <set>

#include "engine/base/text.hpp"

namespace execgate {

// Tells the folders that tools make again by themselves. For any thread.
class RebuildableFolders {
 public:
  RebuildableFolders(std::string workspace, std::string git_folder)
      : workspace_(std::move(workspace)), git_folder_(std::move(git_folder)) {}

  // `path` is relative to the workspace, `folder` and `parent` are open, and `names` is its sorted listing.
  bool includes(std::string_view path, int folder, int parent, const Words& names);

 private:
  void add_tracked(std::string_view checkout);

  std::string workspace_;
  std::string git_folder_;  // of a linked worktree or a submodule
  std::mutex mutex_;
  std::set<std::string, std::less<>> searched_;  // the folders that were tried as a checkout
  std::set<std::string, std::less<>> tracked_;   // the folders that hold a file of a git index
};

}  // namespace execgate
