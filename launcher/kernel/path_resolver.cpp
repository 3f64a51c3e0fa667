#include "launcher/kernel/path_resolver.hpp"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>

#include <charconv>

#include "launcher/base/io.hpp"
#include "launcher/kernel/lineage.hpp"

namespace execgate {
namespace {

constexpr int most_links = 40;
constexpr ino_t proc_root_inode = 1;

bool is_on_proc(int fd) {
  struct statfs system{};
  return ::fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC;
}

// Resolves a component at a time, for what the kernel would resolve differently for the supervisor.
class PathWalk {
 public:
  explicit PathWalk(const Target& target) : target_(target) {}

  Result<FolderEntry> to_entry(Fd folder, std::string_view path, LastLink last_link) {
    if (path.starts_with('/')) folder = TRY(root());
    const auto names = split(path, '/');
    for (size_t i = 0; i + 1 < names.size(); ++i) {
      folder = TRY(open(TRY(follow({std::move(folder), std::string(names[i])})), LastLink::follow));
    }
    FolderEntry entry{std::move(folder), names.empty() ? "." : std::string(names.back())};
    if (last_link == LastLink::follow) entry = TRY(follow(std::move(entry)));
    entry.trailing_slash |= path.ends_with('/');
    return entry;
  }

  // Of an entry that follow() has seen, the only link left to follow is one of /proc's.
  Result<Fd> open(const FolderEntry& entry, LastLink last_link) {
    const int flags = O_PATH | (entry.trailing_slash ? O_DIRECTORY : 0);
    if (last_link == LastLink::follow && is_on_proc(entry.folder.get())) {
      const auto access = TRY(target_.gain_access());
      return open_file(entry.name, flags, 0, entry.folder.get());
    }
    const auto identity = TRY(target_.act_as());
    return open_file(entry.name, flags | O_NOFOLLOW, 0, entry.folder.get());
  }

 private:
  Result<Fd> root() {
    return target_.divergence().root ? target_.open_entry("root", O_PATH) : open_file("/", O_PATH);
  }

  Result<FolderEntry> follow(FolderEntry entry) {
    const FileId folder = FileId::of(TRY(status_of(entry.folder.get())));
    if (entry.name == ".." && folder == FileId::of(TRY(status_of(TRY(root()).get())))) entry.name = ".";
    auto link = [&]() -> Result<std::string> {
      const auto identity = TRY(target_.act_as());
      return read_link(entry.name, entry.folder.get());
    }();
    if (is_on_proc(entry.folder.get())) {
      if (folder.inode != proc_root_inode) {
        if (link || link.error().code == EACCES) TRY(check_process_link(entry));
        return entry;
      }
      if (entry.name == "self") link = std::to_string(target_.process());
      if (entry.name == "thread-self") link = fmt::format("{}/task/{}", target_.process(), target_.thread());
    }
    if (!link) return entry;
    if (++links_ > most_links) return system_failure(entry.name, ELOOP);
    return to_entry(std::move(entry.folder), *link, LastLink::follow);
  }

  // The supervisor can follow the links of processes that the sandbox cannot, its own first of all.
  Result<> check_process_link(const FolderEntry& entry) const {
    const std::string folder = TRY(path_of(entry.folder.get()));
    constexpr std::string_view prefix = "/proc/";
    pid_t owner = 0;
    if (folder.starts_with(prefix)) std::from_chars(&folder[prefix.size()], &folder[folder.size()], owner);
    if (owner != 0 && Lineages::share_a_sandbox(owner, target_.thread())) return {};
    return system_failure(folder, EACCES);
  }

  const Target& target_;
  int links_ = 0;
};

// One call to the kernel where that is sure to give the target's result, and otherwise nothing.
std::optional<Result<Fd>> resolve_at_once(const Target& target, int folder, const std::string& path,
                                          int flags) {
  if (target.divergence().root) return std::nullopt;
  const auto identity = target.act_as();
  if (!identity) return std::nullopt;
  // /proc/self is a link, so a path without links means the same to everyone.
  if (Fd file = open_resolving(folder, path, flags | O_PATH, RESOLVE_NO_SYMLINKS)) return file;
  if (errno == ENOSYS) return std::nullopt;  // in gVisor, or inside another run
  if (errno != ELOOP) return system_failure("path");
  Fd file = open_resolving(folder, path, flags | O_PATH, RESOLVE_NO_MAGICLINKS);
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
  PathWalk walk(target);
  return walk.open(TRY(walk.to_entry(std::move(start), path, last_link)), last_link);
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
  return PathWalk(target).to_entry(std::move(start), path, last_link);
}

}  // namespace execgate
