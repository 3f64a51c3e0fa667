#pragma once

#include "engine/base/policy.hpp"
#include "launcher/cli/subcommand.hpp"

namespace execgate {

// All that `run` does, given the options of run_command(). `adjust` may change the policy once it is loaded.
Result<int> run_in_sandbox(const Arguments& arguments, const std::function<Result<>(Policy&)>& adjust = {});

}  // namespace execgate
