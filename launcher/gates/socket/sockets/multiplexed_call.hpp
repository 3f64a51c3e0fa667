#pragma once

#include "launcher/kernel/call.hpp"

namespace execgate {

// 32-bit x86's socketcall() keeps its arguments in memory, where they could change after a check. Unless it
// is harmless whatever they are, the thread makes the direct call instead, which the filter can see.
Result<> unfold_socketcall(const CallPtr& call);

}  // namespace execgate
