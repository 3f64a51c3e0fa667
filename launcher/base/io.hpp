#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <span>
#include <string>

#include "engine/base/text.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

// Which file, whatever its name.
struct FileId {
  dev_t device = 0;
  ino_t inode = 0;
  static FileId of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
  auto operator<=>(const FileId&) const = default;
};

// Differs after any change to a file.
std::string change_stamp(const struct stat& status);

// Descriptors are always close-on-exec.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0, int folder = AT_FDCWD);
// openat2() with RESOLVE_ flags. Empty, with errno set, where it fails.
Fd open_resolving(int folder, const std::string& path, int flags, uint64_t resolve);
Result<struct stat> status_of(int fd);
Result<std::string> read_link(const std::string& path, int folder = AT_FDCWD);
// "/proc/self/fd/N", a name for the very file that is open.
std::string fd_link(int fd);
// Where an open file lies now.
Result<std::string> path_of(int fd);
Result<std::string> real_path(const std::string& path);
Result<Words> list_folder(const std::string& path);
// With its missing parents; new folders are the owner's alone.
Result<> make_folders(const std::string& path);

// More than `limit` bytes is an error with the code EFBIG.
Result<std::string> read_all(int fd, size_t limit);
Result<std::string> read_file(const std::string& path, size_t limit);
Result<> write_all(int fd, std::string_view bytes);
// For a pipe or terminal whose reader may have stalled: gives up when it takes nothing for that long.
Result<> write_within(int fd, std::string_view bytes, int milliseconds);
// Readers, and a crash, see the old content or the new.
Result<> replace_file(const std::string& path, std::string_view content, mode_t mode = 0600);
// Those of a replace_file that was killed. It does this itself for the folder that it writes in.
void remove_abandoned_drafts(const std::string& folder);
// Waits for the exclusive lock on a folder, which is held until the descriptor closes.
Result<Fd> lock_folder(const std::string& path);

// Writes "execgate: MESSAGE" and a newline to stderr, unless that has stalled.
// Untrusted parts must be printable() already.
void report(std::string_view message);

}  // namespace execgate
