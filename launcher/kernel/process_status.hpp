#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/base/result.hpp"

namespace execgate {

// Who a thread is, to the kernel's permission checks.
struct Identity {
  std::array<uid_t, 4> uids{};  // real, effective, saved, file system
  std::array<gid_t, 4> gids{};
  std::vector<gid_t> groups;
  uint64_t capabilities = 0;  // the effective set
  bool operator==(const Identity&) const = default;
};

constexpr uint64_t signal_bit(int signal) {
  return uint64_t{1} << static_cast<unsigned>(signal - 1);
}

struct ProcessStatus {
  pid_t process = 0;
  pid_t inner_process = 0;  // these two are as the thread itself knows them
  pid_t inner_thread = 0;
  pid_t parent = 0;
  pid_t tracer = 0;
  int threads = 0;
  char state = 0;  // as ps shows it
  mode_t umask = 0;
  Identity identity;
  // Pending and not blocked.
  uint64_t thread_signals = 0;
  uint64_t process_signals = 0;
  uint64_t ignored_signals = 0;
  uint64_t caught_signals = 0;
  // Pending and not ignored, blocked or not, while the thread sleeps as it does in vfork.
  uint64_t held_up_signals = 0;
};

Result<ProcessStatus> read_process_status(pid_t thread);
// Fields of /proc/PID/stat, as proc(5) numbers them.
enum class StatField { terminal = 7, start_time = 22 };
// Zero where it cannot be read.
uint64_t process_stat_field(pid_t thread, StatField field);
// As after seteuid. Only CAP_SYS_PTRACE lets such a thread be read or attached to.
bool has_mixed_ids(pid_t thread);
// The number of the call that a thread sleeps in, or -1 for none. Nothing where it runs or cannot be read.
std::optional<int> sleeping_call_of(pid_t thread);
// False only where the thread is surely past that call.
bool may_still_be_in_call(pid_t thread, int call_number);
// Empty where /proc cannot be listed.
std::vector<pid_t> all_processes();

}  // namespace execgate
