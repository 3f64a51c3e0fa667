#pragma once

#include "engine/base/result.hpp"

namespace execgate::relay {

#ifdef EXECGATE_SANITIZED
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

// Leaves this process its memory, the sockets that it is given, and sockets for DNS: no capabilities, files,
// programs, tracing or signals. Nothing else can trace it.
Result<> confine_self();

}  // namespace execgate::relay
