#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <csignal>

#include "launcher/kernel/filter/filter_rules.hpp"

namespace execgate {
namespace {

void trap_opens(FilterRules& filter, uint64_t mask, uint64_t flags) {
  filter.trap("open", {masked_is(1, mask | O_PATH, flags)});
  filter.trap("openat", {masked_is(2, mask | O_PATH, flags)});
}

void add_attribute_rules(FilterRules& filter) {
  for (const char* name :
       {"chmod",       "fchmod",       "fchmodat",         "chown",    "lchown",    "fchown",
        "fchownat",    "chown32",      "lchown32",         "fchown32", "utime",     "utimes",
        "futimesat",   "utimensat",    "utimensat_time64", "setxattr", "lsetxattr", "fsetxattr",
        "removexattr", "lremovexattr", "fremovexattr",     "truncate", "truncate64"}) {
    filter.trap(name);
  }
  // These change a file through a descriptor that is open only for reading.
  for (const auto request : {FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR}) {
    filter.trap("ioctl", {int_is(1, request)});
  }
  constexpr auto ext4_set_version = _IOW('f', 4, long);
  constexpr auto ext4_set_version_32 = _IOW('f', 4, int);
  for (const auto request : {FS_IOC_SETVERSION, FS_IOC32_SETVERSION, ext4_set_version, ext4_set_version_32,
                             FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY, BTRFS_IOC_SNAP_CREATE,
                             BTRFS_IOC_SNAP_CREATE_V2, BTRFS_IOC_SUBVOL_CREATE, BTRFS_IOC_SUBVOL_CREATE_V2,
                             BTRFS_IOC_SNAP_DESTROY, BTRFS_IOC_SNAP_DESTROY_V2, BTRFS_IOC_SUBVOL_SETFLAGS}) {
    filter.fail("ioctl", EPERM, {int_is(1, request)});
  }
  filter.fail("open_by_handle_at", EPERM);
  // Callers then open the new terminal by its name, which the supervisor grants them.
  filter.fail("ioctl", EPERM, {int_is(1, TIOCGPTPEER)});
}

// The opens that Landlock judges too loosely or too strictly.
void add_odd_open_rules(FilterRules& filter) {
  trap_opens(filter, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC);
  trap_opens(filter, O_ACCMODE, O_ACCMODE);
  trap_opens(filter, O_ACCMODE | O_CREAT, O_RDWR);  // a new terminal; a debugger's /proc/PID/mem
}

void add_change_rules(FilterRules& filter) {
  for (const char* name : {"creat", "mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat", "link",
                           "linkat", "unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2"}) {
    filter.trap(name);
  }
}

void add_signal_rules(FilterRules& filter) {
  for (const char* name : {"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"})
    filter.trap(name);
  // These name their process through a descriptor or through memory, which could change after a check.
  filter.fail("pidfd_send_signal", ENOSYS);
  for (const uint32_t request : {FIOSETOWN, SIOCSPGRP}) filter.fail("ioctl", EPERM, {int_is(1, request)});
  for (const char* name : {"fcntl", "fcntl64"}) {
    filter.trap(name, {int_is(1, F_SETOWN)});
    filter.fail(name, EPERM, {int_is(1, F_SETOWN_EX)});
  }
}

// A descriptor can signal a process group that holds the supervisor: a terminal does without any F_SETOWN,
// and some kernels' Landlock lets it through.
void add_unblockable_signal_rules(FilterRules& filter) {
  for (const char* name : {"fcntl", "fcntl64"}) {
    for (const uint32_t signal : {SIGKILL, SIGSTOP})
      filter.fail(name, EPERM, {int_is(1, F_SETSIG), int_is(2, signal)});
  }
}

}  // namespace

void add_file_rules(FilterRules& filter, FilterFeatures features) {
  add_unblockable_signal_rules(filter);
  if (filter_feature::traps_signals(features)) add_signal_rules(filter);
  const FileTraps traps = filter_feature::file_traps(features);
  if (traps == FileTraps::none) return;
  add_attribute_rules(filter);
  // Its flags lie in memory, out of the filter's sight. Callers fall back on openat().
  filter.fail("openat2", ENOSYS);
  if (traps >= FileTraps::changes) add_change_rules(filter);

  if (traps == FileTraps::reads) {
    trap_opens(filter, 0, 0);
  } else if (traps == FileTraps::changes) {
    for (const uint64_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) trap_opens(filter, flag, flag);
  } else {
    add_odd_open_rules(filter);
  }
}

}  // namespace execgate
