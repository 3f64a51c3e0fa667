#include "launcher/sandbox/mounter.hpp"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

namespace execgate {
namespace {

using MountOptions = std::initializer_list<std::pair<const char*, std::string>>;

// An option without a value is a flag.
Result<Fd> new_file_system(const char* type, MountOptions options = {},
                           unsigned attributes = MOUNT_ATTR_NODEV) {
  const Fd context = TRY(owned(::fsopen(type, FSOPEN_CLOEXEC), type));
  for (const auto& [key, value] : options) {
    TRY(checked(::fsconfig(context.get(), value.empty() ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, key,
                           value.empty() ? nullptr : value.c_str(), 0),
                key));
  }
  TRY(checked(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), type));
  return owned(::fsmount(context.get(), FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID), type);
}

Result<> restrict_tree(const Fd& tree, uint64_t attributes, unsigned flags = AT_RECURSIVE) {
  mount_attr change{.attr_set = attributes, .attr_clr = 0, .propagation = 0, .userns_fd = 0};
  return checked(::mount_setattr(tree.get(), "", AT_EMPTY_PATH | flags, &change, sizeof change),
                 "mount_setattr");
}

Result<Fd> copy_tree(const Fd& source, uint64_t attributes) {
  Fd tree = TRY(
      owned(::open_tree(source.get(), "", AT_EMPTY_PATH | AT_RECURSIVE | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC),
            "open_tree"));
  if (attributes != 0) TRY(restrict_tree(tree, attributes));
  return tree;
}

Result<> attach(const Fd& tree, const Fd& target) {
  return checked(
      ::move_mount(tree.get(), "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
      "move_mount");
}

// The path had no links when it was judged; another sandbox may have put one there since.
Result<Fd> open_exactly(int folder, const std::string& path) {
  Fd file = open_resolving(folder, path, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
  if (!file) return system_failure(printable(path));
  return file;
}

Result<Fd> make_overlay(const std::string& source) {
  std::vector<Fd> folders;
  for (const std::string_view path : split(source, '\0'))
    folders.push_back(TRY(open_exactly(AT_FDCWD, std::string(path))));
  const auto name = [&](size_t index) { return fd_link(folders.at(index).get()); };
  // Unless it is volatile, the end of the run waits for all that is unwritten on the disk.
  auto overlay = new_file_system("overlay", {{"lowerdir", name(0)},
                                             {"upperdir", name(1)},
                                             {"workdir", name(2)},
                                             {"userxattr", ""},
                                             {"volatile", ""}});
  // As on NFS. The sandbox then downloads for itself.
  return overlay ? std::move(overlay) : copy_tree(folders[1], MOUNT_ATTR_NODEV);
}

// What an earlier sandbox left under the name of a mount point is kept beside it.
void set_aside(int folder, const std::string& name, const struct stat& status) {
  const bool is_empty_file = S_ISREG(status.st_mode) && status.st_size == 0;
  if (::unlinkat(folder, name.c_str(), is_empty_file || S_ISLNK(status.st_mode) ? 0 : AT_REMOVEDIR) == 0)
    return;
  for (int number = 1;
       ::renameat2(folder, name.c_str(), folder, fmt::format("{}.replaced-{}", name, number).c_str(),
                   RENAME_NOREPLACE) != 0 &&
       errno == EEXIST;)
    ++number;
}

}  // namespace

Result<Mounter> Mounter::begin() {
  TRY(checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot mount"));
  // The kernel refuses this where a container masks a part of its own.
  auto proc = new_file_system("proc", {}, MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
  if (!proc) return fail("cannot mount {}", proc.error().message);
  return Mounter(std::move(*proc));
}

Result<Mounter> Mounter::resume(const Fd& view, int root) {
  TRY(checked(::setns(view.get(), CLONE_NEWUSER), "setns"));
  TRY(checked(::unshare(CLONE_NEWNS), "unshare"));
  TRY(checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount"));
  Mounter mounter{Fd()};
  mounter.host_namespace_ = TRY(open_file("/proc/self/ns/mnt", O_RDONLY));
  mounter.view_ = view.get();
  mounter.root_ = TRY(open_file(".", O_PATH, 0, root));
  TRY(checked(::setns(view.get(), CLONE_NEWNS), "setns"));
  struct statfs system{};
  if (::fstatfs(root, &system) == 0 && system.f_type == TMPFS_MAGIC && (system.f_flags & ST_RDONLY) != 0) {
    mount_attr change{.attr_set = 0, .attr_clr = MOUNT_ATTR_RDONLY, .propagation = 0, .userns_fd = 0};
    TRY(checked(::mount_setattr(root, "", AT_EMPTY_PATH, &change, sizeof change), "mount_setattr"));
    mounter.to_seal_.push_back(TRY(open_file(".", O_PATH, 0, root)));
  }
  return mounter;
}

Result<Fd> Mounter::make_file(std::string_view content) {
  if (!staging_) {
    // Only what is attached can be bound, and no view shows this folder of the host's.
    staging_ = TRY(new_file_system("tmpfs"));
    TRY(attach(staging_, TRY(open_file("/dev/pts", O_PATH))));
  }
  const Fd file = TRY(open_file(std::to_string(++files_made_), O_WRONLY | O_CREAT, 0644, staging_.get()));
  TRY(write_all(file.get(), content));
  return copy_tree(file, MOUNT_ATTR_RDONLY);
}

Result<Fd> Mounter::make_tree(const Mount& mount) {
  using enum Mount::Kind;
  const uint64_t access = mount.writable ? 0 : MOUNT_ATTR_RDONLY;
  switch (mount.kind) {
    case bind:
      return copy_tree(TRY(open_exactly(AT_FDCWD, mount.source)),
                       access | (is_within(mount.source, "/dev") ? 0 : MOUNT_ATTR_NODEV));
    case pin: {
      if (host_namespace_) TRY(seal());  // here pins come last, and copy what was mounted below them
      const Fd above = TRY(open_target(mount, mount.target, true));
      // An earlier sandbox may have closed the way to the workspace.
      if (mount.makes_target && (TRY(status_of(above.get())).st_mode & S_IXUSR) == 0)
        std::ignore = ::fchmodat(above.get(), ".", 0755, 0);
      return copy_tree(above, 0);
    }
    case tmpfs:
      return new_file_system("tmpfs", {{"mode", mount.source}});
    case closed_file:
      return copy_tree(TRY(open_file("/dev/null", O_PATH)), MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV);
    case file:
      return make_file(mount.source);
    case overlay:
      return make_overlay(mount.source);
    case proc:
      if (!mount.writable) TRY(restrict_tree(proc_, access));
      return std::move(proc_);
    case devpts:
      return new_file_system("devpts", {{"ptmxmode", "666"}, {"mode", "620"}}, MOUNT_ATTR_NOEXEC);
    case mqueue:
      return new_file_system("mqueue");
    default:
      return fail("nothing to mount");
  }
}

Result<Fd> Mounter::open_target(const Mount& mount, const std::string& path, bool is_folder) const {
  auto found = open_exactly(root_.get(), "." + path);
  const auto status = found ? status_of(found->get()) : Failure(found.error());
  if (!mount.makes_target || (status && (is_folder ? S_ISDIR(status->st_mode) : S_ISREG(status->st_mode))))
    return found;
  const Fd parent = TRY(open_target(mount, std::string(folder_of(path)), true));
  const std::string name(base_name(path));
  if (status) set_aside(parent.get(), name, *status);
  // A parallel run may be making it too.
  const int made = is_folder ? ::mkdirat(parent.get(), name.c_str(), 0755)
                             : ::mknodat(parent.get(), name.c_str(), S_IFREG | 0644, 0);
  if (made != 0 && errno != EEXIST) return system_failure(printable(path));
  return open_exactly(parent.get(), name);
}

Result<> Mounter::add(const Mount& mount) {
  if (mount.kind == Mount::Kind::folder) return TRY(open_target(mount, mount.target, true)), Result<>();
  if (mount.kind == Mount::Kind::link) {
    if (!mount.makes_target) return {};
    const Fd parent = TRY(open_target(mount, std::string(folder_of(mount.target)), true));
    return checked(
        ::symlinkat(mount.source.c_str(), parent.get(), std::string(base_name(mount.target)).c_str()),
        "symlink");
  }
  const bool visits_host = host_namespace_ && mount.kind != Mount::Kind::pin;
  if (visits_host) TRY(checked(::setns(host_namespace_.get(), CLONE_NEWNS), "setns"));
  auto made = make_tree(mount);
  if (visits_host) TRY(checked(::setns(view_, CLONE_NEWNS), "setns"));
  // What is not there, or not the user's to see, is not granted; and not every kernel has message queues.
  const int code = made ? 0 : made.error().code;
  if (mount.kind == Mount::Kind::bind ? code == ENOENT || code == EACCES
                                      : mount.kind == Mount::Kind::mqueue && code == ENODEV)
    return {};
  Fd tree = TRY(std::move(made));
  const bool is_folder = S_ISDIR(TRY(status_of(tree.get())).st_mode);
  std::vector<Fd> kept;
  for (const std::string& path : mount.keeps) kept.push_back(TRY(open_exactly(root_.get(), "." + path)));
  // A mount on "/" hides nothing from a path that starts there.
  TRY(attach(tree, TRY(root_ ? open_target(mount, mount.target, is_folder) : open_file("/", O_PATH))));
  for (size_t i = 0; i < kept.size(); ++i) {
    const Mount place{
        .kind = mount.kind, .target = mount.keeps[i], .makes_target = mount.kind == Mount::Kind::tmpfs};
    TRY(attach(kept[i],
               TRY(open_target(place, place.target, S_ISDIR(TRY(status_of(kept[i].get())).st_mode)))));
  }
  if (!root_) root_ = TRY(owned(::fcntl(tree.get(), F_DUPFD_CLOEXEC, 0), "dup"));
  if (mount.kind == Mount::Kind::tmpfs && !mount.writable) to_seal_.push_back(std::move(tree));
  return {};
}

Result<> Mounter::seal() {
  for (const Fd& tree : std::exchange(to_seal_, {})) TRY(restrict_tree(tree, MOUNT_ATTR_RDONLY, 0));
  return {};
}

Result<Fd> Mounter::finish() {
  TRY(seal());
  staging_.reset();
  TRY(checked(::fchdir(root_.get()), "chdir"));
  TRY(checked(::syscall(SYS_pivot_root, ".", "."), "pivot_root"));
  TRY(checked(::umount2(".", MNT_DETACH), "umount"));
  return std::move(root_);
}

}  // namespace execgate
