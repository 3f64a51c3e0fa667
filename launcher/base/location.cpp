#include "launcher/base/location.hpp"

#include <linux/openat2.h>

#include <algorithm>
#include <array>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr size_t most_links = 40;

bool is_clean(std::string_view path) {
  return !path.ends_with('/') && !path.ends_with("/.") && !path.ends_with("/..") &&
         std::ranges::none_of(std::array{"//", "/./", "/../"},
                              [&](const char* part) { return path.find(part) != std::string_view::npos; });
}

void walk(Location& location, std::string_view path) {
  if (path.starts_with('/')) location.real = "/";
  for (const std::string_view name : split(path, '/')) {
    if (name == ".") continue;
    if (name == "..") {
      location.real = std::string(folder_of(location.real));
      continue;
    }
    std::string next = path_in(location.real, name);
    const auto target = read_link(next);
    if (target && location.links.size() < most_links) {
      location.links.push_back(std::move(next));
      walk(location, *target);
    } else {
      location.exists = location.exists && !target && target.error().code == EINVAL;
      location.real = std::move(next);
    }
  }
}

}  // namespace

Location locate(const std::string& path) {
  if (is_clean(path)) {
    Fd file = open_without_links(path);
    if (file || errno == ENOENT) return {path, static_cast<bool>(file), {}, std::move(file)};
  }
  Location location{"/", true};
  walk(location, path);
  return location;
}

std::string path_in(std::string_view folder, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  return std::string(folder).append(folder.ends_with('/') || name.empty() ? "" : "/").append(name);
}

std::optional<std::string> read_plain_file(const std::string& path) {
  constexpr off_t largest = 1 << 20;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > largest)
    return std::nullopt;
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  std::string text(status.st_size, '\0');
  if (::read(file.get(), text.data(), text.size()) != status.st_size) return std::nullopt;
  return text;
}

Fd open_without_links(const std::string& path) {
  return open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
}

}  // namespace execgate
