#include "launcher/base/io.hpp"

#include <dirent.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <memory>

#include "launcher/base/leftovers.hpp"

namespace execgate {

std::string change_stamp(const struct stat& status) {
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode, int folder) {
  const int fd = ::openat(folder, path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) return system_failure(printable(path));
  return Fd(fd);
}

Fd open_resolving(int folder, const std::string& path, int flags, uint64_t resolve) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC), .mode = 0, .resolve = resolve};
  return Fd(static_cast<int>(::syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how)));
}

Result<struct stat> status_of(int fd) {
  struct stat status{};
  TRY(checked(::fstat(fd, &status), "fstat"));
  return status;
}

Result<std::string> read_link(const std::string& path, int folder) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = ::readlinkat(folder, path.c_str(), buffer.data(), buffer.size());
  if (length < 0 || length == PATH_MAX)
    return system_failure(printable(path), length < 0 ? errno : ENAMETOOLONG);
  return std::string(buffer.data(), length);
}

std::string fd_link(int fd) {
  return fmt::format("/proc/self/fd/{}", fd);
}

Result<std::string> path_of(int fd) {
  return read_link(fd_link(fd));
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  if (::realpath(path.c_str(), buffer.data()) == nullptr) return system_failure(printable(path));
  return std::string(buffer.data());
}

Result<Words> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (!folder) return system_failure(printable(path));
  Words names;
  for (errno = 0; const dirent* entry = ::readdir(folder.get()); errno = 0) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return system_failure(printable(path));
  return names;
}

Result<> make_folders(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  if (errno != ENOENT || folder_of(path) == path) return system_failure(printable(path));
  TRY(make_folders(std::string(folder_of(path))));
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  return system_failure(printable(path));
}

Result<std::string> read_all(int fd, size_t limit) {
  std::string content;
  std::array<char, 16384> buffer;
  while (const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()))) {
    TRY(checked(count, "read"));
    content.append(buffer.data(), count);
    if (content.size() > limit) return Failure(Error{fmt::format("larger than {} bytes", limit), EFBIG});
  }
  return content;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  auto content = read_all(TRY(open_file(path, O_RDONLY | O_NOCTTY)).get(), limit);
  if (!content) content.error().message.insert(0, printable(path) + ": ");
  return content;
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    TRY(checked(count, "write"));
    bytes.remove_prefix(count);
  }
  return {};
}

Result<> write_within(int fd, std::string_view bytes, int milliseconds) {
  while (!bytes.empty()) {
    pollfd output{fd, POLLOUT, 0};
    if (::poll(&output, 1, milliseconds) == 0) return fail("its reader has stalled");
    const ssize_t count = ::write(fd, bytes.data(), std::min<size_t>(bytes.size(), PIPE_BUF));
    if (count < 0 && errno != EAGAIN) return system_failure("write");
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return {};
}

void remove_abandoned_drafts(const std::string& folder) {
  remove_abandoned(folder, ".execgate-draft-");
}

Result<> replace_file(const std::string& path, std::string_view content, mode_t mode) {
  const std::string folder(folder_of(path));
  remove_abandoned_drafts(folder);
  uint64_t random = 0;
  TRY(checked(::getrandom(&random, sizeof random, 0), "getrandom"));
  const std::string draft = fmt::format("{}/.execgate-draft-{:016x}", folder, random);
  Leftovers::add(draft);
  // Where the file system allows it, the draft has no name until it is whole, and so dies with its writer.
  Fd file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  const bool is_unnamed = static_cast<bool>(file);
  if (!is_unnamed) file.reset(::open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  if (file) ::flock(file.get(), LOCK_EX);
  if (file && ::fchmod(file.get(), mode) == 0 && write_all(file.get(), content) && ::fsync(file.get()) == 0 &&
      (!is_unnamed ||
       ::linkat(AT_FDCWD, fd_link(file.get()).c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const int cause = errno;
  if (file) ::unlink(draft.c_str());
  return system_failure(printable(path), cause);
}

Result<Fd> lock_folder(const std::string& path) {
  Fd folder = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  TRY(checked(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), path));
  return folder;
}

void report(std::string_view message) {
  // Only the first of many messages waits for a stalled reader.
  static std::atomic<bool> stalled = false;
  stalled = !write_within(STDERR_FILENO, fmt::format("execgate: {}\n", message), stalled ? 0 : 200);
}

}  // namespace execgate
