#include "launcher/base/location.hpp"

#include <linux/openat2.h>

#include <algorithm>
#include <array>

#include "launcher/base/io.hpp"
#include "launcher/base/path_walker.hpp"

namespace execgate {
namespace {

bool is_clean(std::string_view path) {
  return !path.ends_with('/') && !path.ends_with("/.") && !path.ends_with("/..") &&
         std::ranges::none_of(std::array{"//", "/./", "/../"},
                              [&](const char* part) { return path.find(part) != std::string_view::npos; });
}

class Locator : public PathWalker {
 public:
  explicit Locator(int root) : root_(root) {}

  Location locate(std::string_view path) && {
    const auto last = walk(path, LastLink::follow);
    location_.exists &= last && enter(last->name);
    return std::move(location_);
  }

 private:
  Result<> go_to_root() override {
    location_.real = "/";
    return {};
  }

  Result<std::optional<std::string>> link_named(const std::string& name) override {
    if (name == "." || name == "..") return std::nullopt;
    std::string path = path_in(location_.real, name);
    auto target = read_link(root_ == AT_FDCWD ? path : path.substr(1), root_);
    location_.exists &= target || target.error().code == EINVAL;
    if (!target) return std::nullopt;
    location_.links.push_back(std::move(path));
    return std::move(*target);
  }

  Result<> enter(const std::string& name) override {
    if (name == "..") location_.left_folders.push_back(location_.real);
    if (name != ".")
      location_.real = name == ".." ? std::string(folder_of(location_.real)) : path_in(location_.real, name);
    return {};
  }

  int root_;
  Location location_{"/", true};
};

}  // namespace

Location locate(const std::string& path, int root) {
  if (is_clean(path)) {
    const Fd file = open_without_links(path, root);
    if (file || errno == ENOENT) return {path, static_cast<bool>(file)};
  }
  return Locator(root).locate(path);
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

Fd open_without_links(const std::string& path, int root) {
  return open_resolving(root, root == AT_FDCWD ? path : "." + path, O_PATH, RESOLVE_NO_SYMLINKS);
}

}  // namespace execgate
