#pragma once

#include <map>
#include <optional>

#include "engine/base/text.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

// Where a path leads, and by way of which links.
struct Location {
  std::string real;  // where the path is missing: where it would be made
  bool exists = false;
  Words links{};
  Fd file{};  // O_PATH; only where the path had no link
};

// By real path: files that were opened to be located, and need not be opened again for their Landlock rules.
using OpenedFiles = std::map<std::string, Fd>;

// `path` is absolute.
Location locate(const std::string& path);

// `name` itself where that is absolute.
std::string path_in(std::string_view folder, std::string_view name);

// For a small file of settings. Nothing for any other kind of file: the sandbox may have left a FIFO there.
std::optional<std::string> read_plain_file(const std::string& path);

// With O_PATH. Fails with ELOOP at any symbolic link.
Fd open_without_links(const std::string& path);

}  // namespace execgate
