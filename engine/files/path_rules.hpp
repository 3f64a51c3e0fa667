#pragma once

#include "engine/base/policy.hpp"

namespace execgate {

enum class Access {
  read,
  device,  // may be read and written, but not removed or given another mode
  write,
};

// A file, or a folder with all below it, that the sandbox may use.
struct PathGrant {
  std::string path;
  Access access = Access::read;
  std::string rule{};
  std::optional<Layer> layer{};
  Words except{};  // paths below it that it leaves out

  bool covers(std::string_view other) const;
};

// A file or folder that cannot be changed, whatever is granted around or inside it.
struct ProtectedPath {
  std::string path;
  bool hidden = true;  // cannot be read either
  std::string reason{};
  std::string rule{};
  std::optional<Layer> layer{};  // none for execgate's own protections
  Words pattern{};  // if any: only what these components match below `path`; `**` is any number of them
  Words except{};   // folders below it that it leaves out

  bool covers(std::string_view other) const;
  // Whether the pattern would match on a file system that ignores case.
  bool matches_but_for_case(std::string_view other) const;
  // Whether it names the folder or something in it, or its pattern could.
  bool reaches_into(std::string_view folder) const;
};

// The calls that the supervisor must do in the sandbox's stead, because Landlock can neither leave a hole in
// a grant nor wait for an answer.
enum class Brokering { none, changes, changes_and_reads };

// What the sandbox may do with each file. Every path, here and in a query, is absolute and free of links.
struct PathRules {
  Words workspace;  // with a linked worktree's git folders
  Setting file_write{Decision::allow};
  std::vector<PathGrant> grants;
  std::vector<ProtectedPath> protected_paths;
  // In the private view: folders such as /tmp, which are the sandbox's own but for what is granted inside
  // them.
  Words private_folders{};
  Words sockets{};                   // and folders of them, to which the private view may send datagrams
  bool hides_command_lines = false;  // of outside processes, where they share /proc
  // The rules under report-only files, where those would stop a write that these allow.
  std::shared_ptr<const PathRules> if_enforced{};

  bool is_private(std::string_view path) const;
  const ProtectedPath* hiding(std::string_view path) const;
  bool may_read(std::string_view path) const;
  // Whether the workspace or a write grant covers the path, before protections and `fileWrite` have their
  // say.
  bool in_write_area(std::string_view path) const;
  // For a file's content and attributes, and for making a folder.
  Ruling judge_write(std::string_view path) const;
  // For removing a name or putting a file there, which must not move a protected path or the edge of a grant.
  Ruling judge_replacement(std::string_view path) const;
  // A path that must be kept out of a grant around it; a hidden one where there is any.
  std::optional<ProtectedPath> find_hole() const;
  Brokering brokering() const;
};

}  // namespace execgate
