#pragma once

#include "engine/base/policy.hpp"

namespace execgate {

// A file that holds the policy's settings, and the rules of its run layer.
std::string run_policy_text(const Policy& policy);

}  // namespace execgate
