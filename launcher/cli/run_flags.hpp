#pragma once

#include "launcher/cli/subcommand.hpp"

namespace execgate {

// Those that choose a policy, which `check` and `policy` take too.
std::vector<Option> policy_options();
// All of `run`'s.
std::vector<Option> run_options();

Result<RunOptions> parse_run_options(const Arguments& arguments);

}  // namespace execgate
