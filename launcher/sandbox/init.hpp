#pragma once

#include "launcher/setup/mount_plan.hpp"

namespace execgate {

// From the supervisor to the private view's init. A mount's target and source follow it in the same message.
struct InitRequest {
  enum class Kind : char {
    begin,          // the ids are mapped; answered
    mount,          // not answered: a failure is kept for `enter`
    enter,          // answered with the root folder
    end_processes,  // answered once none is left
    open_sockets,  // answered with `count` of them; on a channel of its own, so as not to wait for the mounts
  };

  Kind kind;
  Mount::Kind mount_kind{};
  bool writable = false;
  bool makes_target = false;
  uint32_t target_size = 0;
  int family = 0, type = 0, protocol = 0;
  uint32_t count = 0;
};

constexpr size_t max_init_message = 128 << 10;

// An answer is an errno value, then the text of an error if there is one.
using InitAnswerCode = int;

// The life of PID 1: it makes the mounts, opens sockets in the network namespace, and reaps orphans. It takes
// nothing from the sandbox. When the supervisor goes it exits, and the kernel kills all that is inside.
[[noreturn]] void run_init(int steps, int sockets);

}  // namespace execgate
