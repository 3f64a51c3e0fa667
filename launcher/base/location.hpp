#pragma once

#include <optional>

#include "engine/base/text.hpp"
#include "launcher/base/io.hpp"

namespace execgate {

// Where a path leads, and by way of which links.
struct Location {
  std::string real;  // where the path is missing: where it would be made
  bool exists = false;
  Words links{};
  Words left_folders{};  // those that a ".." led out of
};

// `path` is absolute. `root` is the folder that counts as "/", where that is not the caller's own.
Location locate(const std::string& path, int root = AT_FDCWD);
// `name` itself where that is absolute.
std::string path_in(std::string_view folder, std::string_view name);

// For a small file of settings. Nothing for any other kind of file: the sandbox may have left a FIFO there.
std::optional<std::string> read_plain_file(const std::string& path);

// With O_PATH. Fails with ELOOP at any symbolic link.
Fd open_without_links(const std::string& path, int root = AT_FDCWD);

}  // namespace execgate
