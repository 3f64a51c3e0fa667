#pragma once

#include <sys/types.h>

#include <string_view>

namespace execgate {

bool adopts_orphans();

// In gVisor only PID 1 adopts orphans, so a process whose parent has ended is no descendant of the
// supervisor. Such a stray is known by the run's secret, which the shim puts into every environment.
bool is_stray(pid_t process, std::string_view secret);
// TERM, then KILL. Does nothing where the supervisor adopts orphans.
void end_strays(std::string_view secret);

}  // namespace execgate
