#include "launcher/base/location.hpp"

#include <linux/openat2.h>

#include <algorithm>
#include <array>
#include <utility>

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

Result<std::string> read_regular_file(const std::string& path, size_t limit, Links links) {
  const Fd file =
      links == Links::refuse ? open_real_path(path) : Fd(::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!file) return system_failure("open");
  const struct stat status = TRY(status_of(file.get()));
  if (!S_ISREG(status.st_mode)) return fail("not a regular file");
  if (std::cmp_greater(status.st_size, limit)) return fail("larger than {} bytes", limit);
  // The kernel's own files have no size, and reading one can have effects.
  if (status.st_size == 0) return "";
  return read_all(TRY(open_file(fd_link(file.get()), O_RDONLY | O_NONBLOCK)).get(), limit);
}

std::optional<std::string> read_plain_file(const std::string& path, Links links) {
  auto text = read_regular_file(path, 1 << 20, links);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

Fd open_real_path(const std::string& path, int root) {
  if (Fd file = open_without_links(path, root); file || errno != ENOSYS) return file;
  Fd file(::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!file || path_of(file.get()).value_or("") == path) return file;
  errno = ELOOP;
  return {};
}

Fd open_without_links(const std::string& path, int root) {
  return open_resolving(root, root == AT_FDCWD ? path : "." + path, O_PATH, RESOLVE_NO_SYMLINKS);
}

}  // namespace execgate
