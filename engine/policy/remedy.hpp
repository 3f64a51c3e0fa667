#pragma once

#include "engine/base/policy.hpp"

namespace execgate {

// The ruling's reason, and then the one command that would lift the refusal, where the user has such a
// command.
std::string reason_with_remedy(const Ruling& ruling, ActionKind kind, const Policy& policy);

}  // namespace execgate
