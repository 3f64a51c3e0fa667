#pragma once

#include <optional>

#include "launcher/snapshots/objects.hpp"

namespace execgate {

// One name in a folder, as a snapshot has it.
struct TreeEntry {
  // The store has these numbers. Those after `folder` are left out: only their names are kept.
  enum class Kind : uint32_t { file, link, folder, rebuildable, too_large, unreadable, special, hidden };
  // By which a file, or a folder's list of names, is known to be unchanged without reading it.
  struct Stamp {
    uint64_t size = 0;
    uint64_t inode = 0;
    int64_t modified = 0;  // in nanoseconds
    int64_t changed = 0;   // the same; 0 where it cannot be relied on
    static Stamp of(const struct stat& status);
    bool operator==(const Stamp&) const = default;
  };

  std::string name;
  Kind kind = Kind::file;
  uint32_t mode = 0;  // with the file's type
  uint32_t user = 0;
  uint32_t group = 0;
  Stamp stamp{};
  std::string content{};  // the Content of a file or of a folder's Tree; a link's target

  bool operator==(const TreeEntry&) const = default;
  bool is_held() const { return kind <= Kind::folder; }
  bool is_folder() const { return kind == Kind::folder; }
  // "can be rebuilt", for one that is left out.
  std::string_view why_left_out() const;
};

// A folder's entries, sorted by name.
using Tree = std::vector<TreeEntry>;

Result<Content> write_tree(Objects& objects, const Tree& tree);
Result<Tree> read_tree(const Objects& objects, const Content& content);
const TreeEntry* entry_named(const Tree& tree, std::string_view name);

// The top tree of a snapshot has these two entries, and for a linked worktree or a submodule a third, whose
// name is the absolute path of its git folder.
constexpr std::string_view workspace_entry = ".";
constexpr std::string_view left_out_entry{};  // a tree of all that is left out, named by their paths

// `path` is relative to the workspace.
Result<std::optional<TreeEntry>> entry_at(const Objects& objects, const Content& top, std::string_view path);
Result<Tree> left_out_of(const Objects& objects, const Content& top);

}  // namespace execgate
