#pragma once

#include "engine/base/policy.hpp"

namespace execgate {

// A file that holds the policy's settings, and the rules of its run layer.
std::string run_policy_text(const Policy& policy);

// An argument as a pattern spells it, so that a star in it is no wildcard.
std::string as_pattern_word(std::string_view word);

}  // namespace execgate
