#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "launcher/kernel/filter/filter_rules.hpp"
#include "launcher/kernel/filter/trapped_numbers.hpp"

namespace execgate {
namespace {

void trap_opens(FilterRules& filter, uint64_t mask, uint64_t flags) {
  filter.trap(Gate::file_open, "open", {masked_is(1, mask | O_PATH, flags)});
  filter.trap(Gate::file_open, "openat", {masked_is(2, mask | O_PATH, flags)});
}

void add_attribute_rules(FilterRules& filter) {
  for (const char* name :
       {"chmod",       "fchmod",       "fchmodat",         "chown",    "lchown",    "fchown",
        "fchownat",    "chown32",      "lchown32",         "fchown32", "utime",     "utimes",
        "futimesat",   "utimensat",    "utimensat_time64", "setxattr", "lsetxattr", "fsetxattr",
        "removexattr", "lremovexattr", "fremovexattr",     "truncate", "truncate64"}) {
    filter.trap(Gate::file_attribute, name);
  }
  // These change a file through a descriptor that is open only for reading.
  for (const auto request : {FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR}) {
    filter.trap(Gate::file_attribute, "ioctl", {int_is(1, request)});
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
}

// The opens that Landlock judges too loosely.
void add_odd_open_rules(FilterRules& filter) {
  trap_opens(filter, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC);
  trap_opens(filter, O_ACCMODE, O_ACCMODE);
}

// /dev/shm and /dev/pts hold the user's other programs' files too, so the broker picks out the sandbox's own.
// These are the calls by which shm_open(), sem_open() and a shell's > reach them.
void add_shared_folder_rules(FilterRules& filter) {
  trap_opens(filter, O_ACCMODE, O_RDWR);
  trap_opens(filter, O_ACCMODE | O_EXCL, O_WRONLY);
  trap_opens(filter, O_NOFOLLOW | O_CLOEXEC | O_DIRECTORY | O_NONBLOCK, O_NOFOLLOW | O_CLOEXEC);
  for (const char* name : {"link", "unlink"}) filter.trap(Gate::file_entry, name);
  for (const char* name : {"linkat", "unlinkat"}) filter.trap(Gate::file_entry, name, {int_is(0, AT_FDCWD)});
}

void add_change_rules(FilterRules& filter) {
  filter.trap(Gate::file_open, "creat");
  for (const char* name : {"mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat", "link", "linkat",
                           "unlink", "unlinkat", "rmdir", "rename", "renameat", "renameat2"}) {
    filter.trap(Gate::file_entry, name);
  }
}

void add_read_rules(FilterRules& filter) {
  trap_opens(filter, 0, 0);
  // For the stand-ins of hidden files.
  constexpr ArgumentTest trapped_fd = has_bits(0, trapped_fd_bits);
  filter.trap(Gate::file_status, "fstat", {trapped_fd});
  filter.trap(Gate::file_status, "newfstatat", {trapped_fd, has_bits(3, AT_EMPTY_PATH)});
}

}  // namespace

void add_file_rules(FilterRules& filter, FilterVariant variant) {
  if (variant.files == FileTraps::none) return;
  if (variant.files >= FileTraps::attributes) {
    add_attribute_rules(filter);
    // Its flags lie in memory, out of the filter's sight. Callers fall back on openat().
    filter.fail("openat2", ENOSYS);
  }
  // Callers then open the new terminal by its name, which the supervisor grants them.
  if (variant.machine != Machine::own) filter.fail("ioctl", EPERM, {int_is(1, TIOCGPTPEER)});
  if (variant.files >= FileTraps::changes) add_change_rules(filter);
  if (variant.files == FileTraps::reads) return add_read_rules(filter);
  if (variant.files == FileTraps::changes) {
    for (const uint64_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) trap_opens(filter, flag, flag);
    return;
  }
  if (variant.files == FileTraps::attributes) add_odd_open_rules(filter);
  if (variant.machine == Machine::host) return add_shared_folder_rules(filter);
  trap_opens(filter, O_ACCMODE | O_CREAT, O_RDWR);  // a new terminal; a debugger's /proc/PID/mem
}

}  // namespace execgate
