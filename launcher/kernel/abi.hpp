#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace execgate {

// Newer than the oldest supported system headers.
constexpr unsigned long seccomp_wait_killable_recv = 1UL << 5U;
constexpr unsigned long seccomp_restart_before_recv = 1UL << 6U;  // Linux 7.4: no EINTR from a held call
constexpr unsigned long seccomp_ioctl_notif_set_flags = 0x40082104;
constexpr unsigned long seccomp_sync_wake_up = 1;
constexpr int at_execve_check = 0x10000;

// Where and how a thread entered the kernel.
struct CallSite {
  uint32_t arch = 0;
  int number = 0;
  uint64_t next_instruction = 0;

  // Empty for a call that the filter's rules do not name.
  std::string_view name() const;
  bool has_64_bit_registers() const;
  size_t pointer_size() const { return has_64_bit_registers() ? 8 : 4; }
};

}  // namespace execgate
