#pragma once

#include <sys/stat.h>

#include <functional>
#include <memory>
#include <span>

#include "engine/base/text.hpp"
#include "launcher/kernel/acting_as.hpp"
#include "launcher/kernel/pinned_memory.hpp"
#include "launcher/kernel/view.hpp"

namespace execgate {

// How a thread may differ from the supervisor. Until a process in the sandbox changes its ids or its root
// folder, no call pays for looking them up.
struct TargetContext {
  bool identity = false;
  bool changed_root = false;
  // The /proc/PID/mem of a thread whose real and effective ids differ, opened while they still agreed.
  std::shared_ptr<const Fd> memory{};
  const View* view = nullptr;  // none for the supervisor's own
  bool in_engine = false;      // it may have mount, pid, user and network namespaces of its own making
  bool kept_apart = false;     // in an engine that may share no Unix socket with the sandbox
};

// A thread in the sandbox. An error's code is the errno that the kernel would give the thread (EFAULT,
// ENAMETOOLONG, E2BIG, EBADF), ESRCH where it is gone, or EPERM where it cannot be read.
// Thread ids are reused: check Call::is_waiting() after reading and before acting on what was read.
class Target {
 public:
  // `is_waiting` tells whether the thread is still in the call that it was found in.
  explicit Target(pid_t thread, TargetContext context = {}, std::function<bool()> is_waiting = nullptr)
      : thread_(thread), context_(std::move(context)), is_waiting_(std::move(is_waiting)) {}

  static constexpr size_t page_size = 4096;  // the smallest

  pid_t thread() const { return thread_; }
  pid_t process() const;
  bool is_waiting() const { return is_waiting_ && is_waiting_(); }
  const TargetContext& context() const { return context_; }
  const View& view() const;
  // The supervisor's id for a thread that this one names. Zero where there is none.
  pid_t outer_id(pid_t named) const;
  // Read once for each Target.
  Result<const ProcessStatus*> status() const;

  Result<> read(uint64_t address, void* into, size_t size) const;
  // Reads the pages at these ascending addresses in one call. Returns how many were read before any failure.
  size_t read_pages(std::span<const uint64_t> addresses, char* into) const;
  // Only while the thread waits, or after pin_memory().
  Result<> write(uint64_t address, const void* from, size_t size) const;
  // Ties later writes to the memory that the waiting thread has now, whoever has its id by then.
  Result<> pin_memory() const;
  template <typename T>
  Result<T> read(uint64_t address) const {
    T value{};
    TRY(read(address, &value, sizeof value));
    return value;
  }
  Result<std::string> read_path(uint64_t address) const;

  // Entries of /proc/THREAD, such as "cwd", "exe" and "fd/3"; links are followed.
  Result<Fd> open_entry(std::string_view entry, int flags) const;
  Result<struct stat> stat_entry(std::string_view entry) const;
  Result<std::string> read_entry_link(std::string_view entry) const;
  Result<std::string> read_entry(std::string_view entry) const;
  // Calls `take` with each open descriptor's number and link, until it returns false. Gives how many there
  // are.
  size_t each_descriptor(const std::function<bool(const std::string&, const std::string&)>& take) const;
  // The file behind one of the thread's descriptors, or its folder for AT_FDCWD, opened with O_PATH.
  Result<Fd> open_descriptor(int fd) const;
  Result<struct stat> stat_descriptor(int fd) const;
  Result<bool> has_free_descriptors(size_t count) const;

  // For doing a call in the thread's stead, with no more rights than it has.
  Result<ActingAs> act_as() const;
  // For looking at or tracing the thread, which the kernel allows only to the same ids.
  Result<ActingAs> gain_access() const;

 private:
  pid_t thread_;
  TargetContext context_;
  std::function<bool()> is_waiting_;
  mutable std::shared_ptr<PinnedMemory> pinned_memory_;
  mutable std::optional<ProcessStatus> status_;
  mutable bool leads_process_ = false;
};

}  // namespace execgate
