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
  std::string except{};  // a folder below it that it does not cover
};

// A file or folder that cannot be changed, whatever is granted around or inside it.
struct Shield {
  std::string path;
  bool hidden = true;  // cannot be read either
  std::string reason{};
  std::string rule{};
  std::optional<Layer> layer{};
};

// The calls that the supervisor must do in the sandbox's stead, because Landlock can neither leave a hole in
// a grant nor wait for an answer.
enum class Brokering { none, changes, changes_and_reads };

// What the sandbox may do with each file. Every path, here and in a query, is absolute and free of links.
struct PathRules {
  Words workspace;  // with a linked worktree's git folders
  Setting file_write{Decision::allow};
  std::vector<PathGrant> grants;
  std::vector<Shield> shields;

  const Shield* hiding(std::string_view path) const;
  bool may_read(std::string_view path) const;
  // Whether the workspace or a write grant covers the path, before shields and `fileWrite` have their say.
  bool in_write_area(std::string_view path) const;
  // For a file's content and attributes, and for making a folder.
  Ruling judge_write(std::string_view path) const;
  // For removing a name or putting a file there, which must not move a shielded path or the edge of a grant.
  Ruling judge_replacement(std::string_view path) const;
  // A path that must be kept out of a grant around it; a hidden one where there is any.
  std::optional<Shield> find_hole() const;
  Brokering brokering() const;
};

}  // namespace execgate
