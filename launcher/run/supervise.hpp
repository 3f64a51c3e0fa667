#pragma once

#include "launcher/kernel/tracer.hpp"
#include "launcher/sandbox/namespaces.hpp"
#include "launcher/terminal/terminal.hpp"

namespace execgate {

// Runs the event loop with the duties of an init: reaps orphans, passes signals on, and once the root command
// has ended, ends what it left running. Returns the status for execgate to exit with.
Result<int> supervise(EventLoop& loop, Tracer& tracer, Terminal& terminal, pid_t root, Namespaces* namespaces,
                      const std::function<bool(pid_t)>& is_own_process, uint64_t max_seconds);

}  // namespace execgate
