#include "launcher/kernel/target.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

Failure access_failure(pid_t thread, std::string_view what, int code) {
  if (code != EPERM || !has_mixed_ids(thread))
    return system_failure(fmt::format("cannot read the caller's {}", what), code);
  return Failure(Error{
      "a process whose real and effective ids differ cannot be read: give execgate CAP_SYS_PTRACE", code});
}

Result<> transferred(pid_t thread, ssize_t count, size_t wanted) {
  if (count == static_cast<ssize_t>(wanted)) return {};
  return access_failure(thread, "memory", count < 0 && errno != EIO && errno != EINVAL ? errno : EFAULT);
}

// /proc says EACCES where ptrace says EPERM, and has no entry for a closed descriptor or a dead thread.
Failure entry_failure(pid_t thread, std::string_view entry, int code) {
  if (code == ENOENT) code = entry.starts_with("fd/") ? EBADF : ESRCH;
  return access_failure(thread, entry, code == EACCES ? EPERM : code);
}

std::string entry_path(pid_t thread, std::string_view entry) {
  return ("/proc/" + std::to_string(thread) + "/").append(entry);
}

std::string descriptor_entry(int fd) {
  return fd == AT_FDCWD ? "cwd" : fmt::format("fd/{}", fd);
}

}  // namespace

pid_t Target::process() const {
  if (leads_process_) return thread_;
  // Signal 0 finds a thread only in its own process, at a fraction of the cost of reading its status.
  leads_process_ = !status_ && (::syscall(SYS_tgkill, thread_, thread_, 0) == 0 || errno == EPERM);
  if (leads_process_) return thread_;
  const auto known = status();
  return known ? (*known)->process : thread_;
}

const View& Target::view() const {
  return context_.view != nullptr ? *context_.view : View::own();
}

pid_t Target::outer_id(pid_t named) const {
  if (!view().is_private()) return named;
  const auto own = status();
  if (own && named == (*own)->inner_thread) return thread_;
  return own && named == (*own)->inner_process ? (*own)->process
                                               : view().outer_id(named, context_.in_engine ? thread_ : 0);
}

Result<const ProcessStatus*> Target::status() const {
  if (!status_) status_ = TRY(read_process_status(thread_));
  return &*status_;
}

Result<> Target::read(uint64_t address, void* into, size_t size) const {
  if (const auto& memory = context_.memory)
    return transferred(thread_, ::pread(memory->get(), into, size, static_cast<off_t>(address)), size);
  const auto access = TRY(gain_access());
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  return transferred(thread_, ::process_vm_readv(thread_, &local, 1, &remote, 1, 0), size);
}

size_t Target::read_pages(std::span<const uint64_t> addresses, char* into) const {
  std::vector<iovec> runs;
  runs.reserve(addresses.size());
  for (uint64_t end = 0; const uint64_t address : addresses) {
    if (address != std::exchange(end, address + page_size) || runs.empty())
      runs.push_back({reinterpret_cast<void*>(address), 0});
    runs.back().iov_len += page_size;
  }
  const auto access = gain_access();
  const iovec local{into, addresses.size() * page_size};
  return std::max<ssize_t>(::process_vm_readv(thread_, &local, 1, runs.data(), runs.size(), 0), 0) /
         page_size;
}

Result<> Target::pin_memory() const {
  if (pinned_memory_) return {};
  std::shared_ptr<const Fd> memory = context_.memory;
  if (!memory) {
    auto opened = open_entry("mem", O_WRONLY);
    // After a change of user the file can be root's.
    if (!opened) opened = open_file(entry_path(thread_, "mem"), O_WRONLY);
    if (!opened) return entry_failure(thread_, "memory", opened.error().code);
    memory = std::make_shared<Fd>(std::move(*opened));
  }
  Fd maps = context_.memory ? Fd() : TRY(open_entry("maps", O_RDONLY));
  if (!is_waiting()) return system_failure("the caller", ESRCH);
  pinned_memory_ = std::make_shared<PinnedMemory>(std::move(memory), std::move(maps));
  return {};
}

Result<> Target::write(uint64_t address, const void* from, size_t size) const {
  TRY(pin_memory());
  return pinned_memory_->write(address, from, size);
}

Result<std::string> Target::read_path(uint64_t address) const {
  // A page at a time, since the next one may not be mapped.
  std::array<char, PATH_MAX> buffer;
  for (size_t length = 0; length < buffer.size();) {
    const size_t step = std::min(page_size - (address + length) % page_size, buffer.size() - length);
    TRY(read(address + length, &buffer[length], step));
    if (std::memchr(&buffer[length], 0, step) != nullptr) return std::string(buffer.data());
    length += step;
  }
  return system_failure("path", ENAMETOOLONG);
}

Result<Fd> Target::open_entry(std::string_view entry, int flags) const {
  const auto access = TRY(gain_access());
  auto file = open_file(entry_path(thread_, entry), flags);
  if (!file) return entry_failure(thread_, entry, file.error().code);
  return file;
}

Result<struct stat> Target::stat_entry(std::string_view entry) const {
  const auto access = TRY(gain_access());
  struct stat status{};
  if (::stat(entry_path(thread_, entry).c_str(), &status) != 0) return entry_failure(thread_, entry, errno);
  return status;
}

Result<std::string> Target::read_entry_link(std::string_view entry) const {
  const auto access = TRY(gain_access());
  auto path = read_link(entry_path(thread_, entry));
  // This limit is not one that the thread's own call would meet.
  if (!path && path.error().code == ENAMETOOLONG)
    return fail("the path of the caller's {} is longer than {} bytes", entry, PATH_MAX - 1);
  if (!path) return entry_failure(thread_, entry, path.error().code);
  return path;
}

Result<std::string> Target::read_entry(std::string_view entry) const {
  return read_all(TRY(open_entry(entry, O_RDONLY)).get(), 1U << 16U);
}

// Links are read, not followed: a stat() could wait on a slow file system.
size_t Target::each_descriptor(
    const std::function<bool(const std::string&, const std::string&)>& take) const {
  const auto access = gain_access();
  const std::string path = entry_path(thread_, "fd");
  const auto folder = open_file(path, O_PATH | O_DIRECTORY);
  const Words numbers = folder ? list_folder(path).value_or(Words{}) : Words{};
  for (const std::string& number : numbers) {
    if (!take(number, read_link(number, folder->get()).value_or(""))) break;
  }
  return numbers.size();
}

Result<Fd> Target::open_descriptor(int fd) const {
  return open_entry(descriptor_entry(fd), O_PATH);
}

Result<struct stat> Target::stat_descriptor(int fd) const {
  return stat_entry(descriptor_entry(fd));
}

Result<bool> Target::has_free_descriptors(size_t count) const {
  const auto access = TRY(gain_access());
  rlimit limit{};
  TRY(checked(::prlimit(thread_, RLIMIT_NOFILE, nullptr, &limit), "prlimit"));
  const auto is_below_limit = [&](const std::string& number) { return std::stoul(number) < limit.rlim_cur; };
  return std::ranges::count_if(TRY(list_folder(entry_path(thread_, "fd"))), is_below_limit) + count <=
         limit.rlim_cur;
}

Result<ActingAs> Target::act_as() const {
  if (!context_.identity) return ActingAs();
  return ActingAs::assume(TRY(status())->identity, ActingAs::Capabilities::theirs);
}

Result<ActingAs> Target::gain_access() const {
  if (!context_.identity) return ActingAs();
  return ActingAs::assume(TRY(status())->identity, ActingAs::Capabilities::ours);
}

}  // namespace execgate
