#pragma once

#include "launcher/base/location.hpp"

namespace execgate {

// Paths and process ids as the sandbox means them. As constructed, they mean the same as to the supervisor.
class View {
 public:
  View() = default;
  static const View& own();
  // The private view: its root folder, and a process in its pid namespace.
  static Result<View> of_namespaces(Fd root, pid_t init);

  bool is_private() const { return static_cast<bool>(root_); }
  // For locate() and its like: AT_FDCWD where it is the supervisor's own.
  int root() const { return root_ ? root_.get() : AT_FDCWD; }

  // `path` is absolute, and its links are followed within the view.
  Result<Fd> open(const std::string& path, int flags) const;
  Result<struct stat> status(const std::string& path, int flags = 0) const;  // O_NOFOLLOW is for lstat
  Location locate(const std::string& path) const { return execgate::locate(path, root()); }

  // Whether one of the supervisor's ids is that of a process in the private view.
  bool holds(pid_t process) const;
  // The supervisor's id for a thread that the sandbox names. Zero where there is none.
  // `namer` is the thread that names it, where that may have a pid namespace below the view's.
  pid_t outer_id(pid_t thread, pid_t namer = 0) const;

 private:
  Fd root_;
  FileId pid_namespace_;
};

// A line of a process's table of mounts.
struct MountEntry {
  uint64_t id = 0;
  std::string
      device;        // MAJOR:MINOR of its file system, which on btrfs and overlayfs is not what stat() gives
  std::string root;  // within that file system
  std::string target;
};

Result<std::vector<MountEntry>> mounts_of(pid_t viewer);
Result<uint64_t> mount_id_of(int file);
// Nothing where the viewer does not see the file's mount.
std::optional<MountEntry> mount_of(int file, pid_t viewer);

}  // namespace execgate
