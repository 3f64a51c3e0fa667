#include "launcher/gates/file/written_files.hpp"

#include <sys/syscall.h>

namespace execgate {
namespace {

constexpr int pidfd_of_a_thread = O_EXCL;

// The supervisor still holds whatever the root command inherited.
std::set<FileId> own_open_files(int but) {
  std::set<FileId> files;
  for (const std::string& name : list_folder("/proc/self/fd").value_or(Words{})) {
    const int fd = std::stoi(name);
    if (const auto status = status_of(fd); status && fd != but) files.insert(FileId::of(*status));
  }
  return files;
}

}  // namespace

Fd WrittenFiles::copy_descriptor(const Target& caller, int fd) {
  if (caller.thread() != last_thread_) {
    last_thread_handle_.reset(
        static_cast<int>(::syscall(SYS_pidfd_open, caller.thread(), pidfd_of_a_thread)));
  }
  Fd copy(last_thread_handle_ ? static_cast<int>(::syscall(SYS_pidfd_getfd, last_thread_handle_.get(), fd, 0))
                              : -1);
  last_thread_ = copy ? caller.thread() : 0;
  possible_ = copy || errno == EBADF || errno == ESRCH;
  return copy;
}

std::optional<WrittenFiles::Copy> WrittenFiles::find(const Target& caller, int fd) {
  if (!possible_ || caller.context().identity) return std::nullopt;
  Fd copy = copy_descriptor(caller, fd);
  if (!copy) return std::nullopt;
  const int mode = ::fcntl(copy.get(), F_GETFL) & O_ACCMODE;
  const auto status = status_of(copy.get());
  if ((mode != O_WRONLY && mode != O_RDWR) || !status || !S_ISREG(status->st_mode)) return std::nullopt;
  if (!inherited_) inherited_ = own_open_files(copy.get());
  if (inherited_->empty() || inherited_->contains(FileId::of(*status))) return std::nullopt;
  return Copy{std::move(copy), *status};
}

}  // namespace execgate
