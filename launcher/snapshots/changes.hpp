#pragma once

#include "launcher/snapshots/tree.hpp"

namespace execgate {

// How one path differs between two snapshots.
struct PathChange {
  std::string path;  // relative to the workspace, which is "."; absolute in a linked git folder
  std::optional<TreeEntry> before;
  std::optional<TreeEntry> after;
  size_t git_folder_size = 0;  // the length of that folder's path, where it lies in one

  // With ".git" for a linked git folder.
  std::string path_in_repository() const {
    return git_folder_size == 0 ? path : ".git" + path.substr(git_folder_size);
  }
  // The side that is left out of its snapshot, if any.
  const TreeEntry* left_out() const;
  std::string_view verb() const { return !before ? "added" : !after ? "deleted" : "modified"; }
};

// A folder comes right before what is in it.
using PathChanges = std::vector<PathChange>;

Result<PathChanges> compare_snapshots(const Objects& objects, const Content& before, const Content& after);

// Whether a path is one of `chosen`, which is sorted, or lies below one. With none chosen, all are.
bool is_chosen(std::string_view path, const Words& chosen);

// "1 file", "2 files"
std::string counted(size_t count, std::string_view noun);

}  // namespace execgate
