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

// For a file that a sandbox could have replaced: it opens nothing but a regular file, so no FIFO or device.
// With Links::refuse, `path` is real, and a link that has been put on the way since is an error.
enum class Links { follow, refuse };
Result<std::string> read_regular_file(const std::string& path, size_t limit, Links links);
// The same for a small file of settings.
std::optional<std::string> read_plain_file(const std::string& path, Links links = Links::follow);

// With O_PATH. Fails with ELOOP at any symbolic link.
Fd open_without_links(const std::string& path, int root = AT_FDCWD);
// The same, also inside another run, where openat2() fails.
Fd open_real_path(const std::string& path, int root = AT_FDCWD);

}  // namespace execgate
