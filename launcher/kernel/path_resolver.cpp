#include "launcher/kernel/path_resolver.hpp"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>

#include <charconv>

#include "launcher/base/io.hpp"
#include "launcher/kernel/lineage.hpp"

namespace execgate {
namespace {

constexpr ino_t proc_root_inode = 1;

bool is_on_proc(int fd) {
  struct statfs system{};
  return ::fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC;
}

// For what the kernel would resolve differently for the supervisor.
class TargetsWalk : public PathWalker {
 public:
  TargetsWalk(const Target& target, Fd start) : target_(target), folder_(std::move(start)) {}

  Result<FolderEntry> to_entry(std::string_view path, LastLink last_link) {
    auto [name, trailing_slash] = TRY(walk(path, last_link));
    if (TRY(leaves_root(name))) name = ".";
    return FolderEntry{std::move(folder_), std::move(name), trailing_slash};
  }

  Result<Fd> to_file(std::string_view path, LastLink last_link) {
    const auto [name, trailing_slash] = TRY(walk(path, last_link));
    return open(name, last_link, trailing_slash ? O_DIRECTORY : 0);
  }

 private:
  Result<Fd> root() const {
    return target_.context().changed_root ? target_.open_entry("root", O_PATH)
                                          : target_.view().open("/", O_PATH);
  }

  Result<bool> leaves_root(const std::string& name) const {
    return name == ".." &&
           FileId::of(TRY(status_of(folder_.get()))) == FileId::of(TRY(status_of(TRY(root()).get())));
  }

  // Of a name that link_named() has seen, the only link left to follow is one of /proc's.
  Result<Fd> open(const std::string& name, LastLink last_link, int flags = 0) const {
    const bool follows = last_link == LastLink::follow && is_on_proc(folder_.get());
    const std::string step = TRY(leaves_root(name)) ? "." : name;
    const auto identity = TRY(follows ? target_.gain_access() : target_.act_as());
    return open_file(step, flags | O_PATH | (follows ? 0 : O_NOFOLLOW), 0, folder_.get());
  }

  Result<> go_to_root() override {
    folder_ = TRY(root());
    return {};
  }

  Result<> enter(const std::string& name) override {
    folder_ = TRY(open(name, LastLink::follow));
    return {};
  }

  Result<std::optional<std::string>> link_named(const std::string& name) override {
    auto link = [&]() -> Result<std::string> {
      const auto identity = TRY(target_.act_as());
      return read_link(name, folder_.get());
    }();
    if (is_on_proc(folder_.get())) {
      if (TRY(status_of(folder_.get())).st_ino != proc_root_inode) {
        if (link || link.error().code == EACCES) TRY(check_process_link());
        return std::nullopt;
      }
      if (name == "self" || name == "thread-self") {
        const ProcessStatus& status = *TRY(target_.status());
        return name == "self" ? std::to_string(status.inner_process)
                              : fmt::format("{}/task/{}", status.inner_process, status.inner_thread);
      }
    }
    return link ? std::optional(std::move(*link)) : std::nullopt;
  }

  // The supervisor can follow the links of processes that the sandbox cannot, its own first of all.
  Result<> check_process_link() const {
    // An engine's /proc, wherever it is mounted, shows only the engine's processes.
    if (target_.context().in_engine) return {};
    const std::string folder = TRY(path_of(folder_.get()));
    constexpr std::string_view prefix = "/proc/";
    pid_t owner = 0;
    if (folder.starts_with(prefix)) std::from_chars(&folder[prefix.size()], &folder[folder.size()], owner);
    owner = target_.outer_id(owner);
    if (owner != 0 && Lineages::share_a_sandbox(owner, target_.thread())) return {};
    return system_failure(folder, EACCES);
  }

  const Target& target_;
  Fd folder_;
};

// One call to the kernel where that is sure to give the target's result, and otherwise nothing.
std::optional<Result<Fd>> resolve_at_once(const Target& target, int folder, const std::string& path,
                                          int flags) {
  if (target.context().changed_root) return std::nullopt;
  const auto identity = target.act_as();
  if (!identity) return std::nullopt;
  const bool from_private_root = target.view().is_private() && path.starts_with('/');
  const auto open = [&](uint64_t resolve) {
    return from_private_root
               ? open_resolving(target.view().root(), path, flags | O_PATH, resolve | RESOLVE_IN_ROOT)
               : open_resolving(folder, path, flags | O_PATH, resolve);
  };
  // /proc/self is a link, so a path without links means the same to everyone.
  if (Fd file = open(RESOLVE_NO_SYMLINKS)) return file;
  // In gVisor or inside another run; or where a rename met a "..".
  if (errno == ENOSYS || errno == EAGAIN) return std::nullopt;
  if (errno != ELOOP) return system_failure("path");
  // An absolute link on the way would start at the supervisor's root.
  const bool stays_below = target.view().is_private() && !from_private_root;
  Fd file = open(RESOLVE_NO_MAGICLINKS | (stays_below ? RESOLVE_BENEATH : 0));
  if (file && !is_on_proc(file.get())) return file;
  return std::nullopt;
}

Result<Fd> starting_folder(const Target& target, int folder, std::string_view path) {
  if (path.empty()) return system_failure("path", ENOENT);
  return path.starts_with('/') ? Fd() : target.open_descriptor(folder);
}

}  // namespace

Result<Fd> resolve_path(const Target& target, int folder, std::string_view path, LastLink last_link) {
  Fd start = TRY(starting_folder(target, folder, path));
  if (path.ends_with('/')) last_link = LastLink::follow;
  const int flags = last_link == LastLink::keep ? O_NOFOLLOW : 0;
  if (auto file = resolve_at_once(target, start.get(), std::string(path), flags)) return std::move(*file);
  return TargetsWalk(target, std::move(start)).to_file(path, last_link);
}

Result<FolderEntry> resolve_entry(const Target& target, int folder, std::string_view path,
                                  LastLink last_link) {
  Fd start = TRY(starting_folder(target, folder, path));
  const size_t end = path.find_last_not_of('/');
  if (end != std::string_view::npos) {
    const std::string_view trimmed = path.substr(0, end + 1);
    const std::string name(base_name(trimmed));
    if (auto parent = resolve_at_once(target, start.get(), std::string(folder_of(trimmed)), O_DIRECTORY)) {
      FolderEntry entry{TRY(std::move(*parent)), name, path.ends_with('/')};
      if (last_link == LastLink::keep || (!read_link(name, entry.folder.get()) && errno != EACCES))
        return entry;
    }
  }
  return TargetsWalk(target, std::move(start)).to_entry(path, last_link);
}

}  // namespace execgate
