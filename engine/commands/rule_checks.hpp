#pragma once

#include "engine/base/policy.hpp"
#include "engine/base/result.hpp"

namespace execgate {

// An error that names the cause, where `text` is no command pattern.
Result<> check_pattern(std::string_view text);

// One printable line for each command rule that can never take effect; past twenty, a count of the rest.
Words rule_warnings(const Policy& policy);

}  // namespace execgate
