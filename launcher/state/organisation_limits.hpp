#pragma once

#include "engine/policy/policy_file.hpp"
#include "launcher/state/run_options.hpp"

namespace execgate {

// An error where one of the options would loosen a rule of this organisation's file.
Result<> check_options_against(const PolicyFile& file, const RunOptions& options);

}  // namespace execgate
