#include "launcher/box/engine/engine_cell.hpp"

#include <linux/openat2.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "launcher/base/descriptor_passing.hpp"

namespace execgate {
namespace {

// The sandbox could have moved a folder above the mount, and left a link to another.
bool change_mount(const char* path, uint64_t set, uint64_t cleared, unsigned flags) noexcept {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_NO_SYMLINKS};
  const Fd root(static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how)));
  mount_attr change{.attr_set = set, .attr_clr = cleared, .propagation = 0, .userns_fd = 0};
  return root && ::mount_setattr(root.get(), "", flags | AT_EMPTY_PATH, &change, sizeof change) == 0;
}

}  // namespace

Result<EngineCell::Ids> EngineCell::ids_around(const char* file, unsigned own) {
  Ids ids{fmt::format("0 {} 1\n", own), ""};
  const std::string ours = TRY(read_file(file, 1U << 16U));
  for (uint64_t next = 1; const std::string_view line : split(ours, '\n')) {
    const auto numbers = split(line, ' ');
    if (numbers.at(0) == std::to_string(own)) continue;
    ids.map += fmt::format("{} {} {}\n", next, numbers[0], numbers.at(2));
    ids.spare += fmt::format("root:{}:{}\n", next, numbers[2]);
    next += std::stoull(std::string(numbers[2]));
  }
  return ids;
}

Result<EngineCell> EngineCell::plan(const SandboxDescription& sandbox, const EngineLimits& limits,
                                    const View& view) {
  EngineCell cell;
  cell.uids_ = TRY(ids_around("/proc/self/uid_map", ::geteuid()));
  cell.gids_ = TRY(ids_around("/proc/self/gid_map", ::getegid()));
  for (const Mount& mount : sandbox.mounts) {
    if (mount.kind == Mount::Kind::bind || mount.kind == Mount::Kind::pin || mount.kind == Mount::Kind::tmpfs)
      cell.loosened_.push_back(mount.target);
  }
  cell.frozen_ = limits.frozen;
  cell.read_only_ = limits.read_only;
  for (const std::string& path : limits.closed)
    (S_ISDIR(TRY(view.status(path)).st_mode) ? cell.closed_folders_ : cell.closed_files_).push_back(path);
  return cell;
}

// The broker keeps the sandbox from moving these paths.
const char* EngineCell::restrict_mounts() const noexcept {
  if (::unshare(CLONE_NEWNS) != 0 || ::chdir("/") != 0) return "unshare";
  if (::umount2(engine_data, MNT_DETACH | UMOUNT_NOFOLLOW) != 0) return engine_data;
  // For the maps of ids.
  if (!change_mount("/proc", 0, MOUNT_ATTR_RDONLY, 0)) return "/proc";
  // Or a privileged container would get no /sys, whose files stay the host's root's. The host may not allow
  // it.
  change_mount("/sys", 0, MOUNT_ATTR_RDONLY, 0);
  // runc 1.1 cannot make a mount read-only that has one of these locked. The host's own stay.
  for (const std::string& path : loosened_) {
    for (const uint64_t flag : {MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID}) change_mount(path.c_str(), 0, flag, 0);
  }
  for (const std::string& path : frozen_) {
    if (!change_mount(path.c_str(), MOUNT_ATTR_RDONLY, 0, 0)) return "cannot make a folder read-only";
  }
  for (const std::string& path : read_only_) {
    if (::mount(path.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
        !change_mount(path.c_str(), MOUNT_ATTR_RDONLY, 0, AT_RECURSIVE))
      return "cannot make the workspace read-only";
  }
  for (const std::string& path : closed_folders_) {
    if (::mount("tmpfs", path.c_str(), "tmpfs", MS_RDONLY, "mode=755") != 0) return "cannot close a folder";
  }
  for (const std::string& path : closed_files_) {
    if (::mount("/dev/null", path.c_str(), nullptr, MS_BIND, nullptr) != 0) return "cannot close a file";
  }
  return nullptr;
}

bool EngineCell::map_ids(long process) const noexcept {
  for (const auto& [name, map] : {std::pair("uid_map", &uids_.map), std::pair("gid_map", &gids_.map)}) {
    std::array<char, 48> path{};
    fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/{}", process, name);
    const Fd file(::open(path.data(), O_WRONLY | O_CLOEXEC));
    if (!file || ::write(file.get(), map->data(), map->size()) < 0) return false;
  }
  return true;
}

const char* EngineCell::enter(int channel) const noexcept {
  if (const char* failed = restrict_mounts()) return failed;
  const Fd maker(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0)));
  // Only then can the child's ids be mapped. The sandbox lacks the capabilities to trace either.
  if (!maker || ::prctl(PR_SET_DUMPABLE, 1) != 0) return "pidfd_open";
  std::array<int, 2> unshared{};  // is closed once the child has its user namespace
  if (::pipe2(unshared.data(), O_CLOEXEC) != 0) return "pipe";
  int handle = -1;
  const long child =
      ::syscall(SYS_clone, CLONE_NEWNS | CLONE_NEWPID | CLONE_PIDFD | SIGCHLD, 0, &handle, 0, 0);
  if (child < 0) return "cannot make its namespaces";
  if (child > 0) {
    ::close(unshared[1]);
    if (char nothing = 0; ::read(unshared[0], &nothing, 1) == 0 && map_ids(child) &&
                          send_with_descriptors(channel, "cell", {&handle, 1}))
      ::_exit(0);
    ::kill(static_cast<pid_t>(child), SIGKILL);
    return "cannot map its ids";
  }
  // In this order, its /proc is locked over the view's.
  if (::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0 ||
      ::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
    return "cannot make its namespaces";
  ::close(unshared[1]);
  // From then on its parent is the view's init, which ends it with the rest.
  pollfd ended{maker.get(), POLLIN, 0};
  return ::poll(&ended, 1, -1) == 1 && ::geteuid() == 0 && ::setsid() >= 0 ? nullptr : "cannot map its ids";
}

}  // namespace execgate
