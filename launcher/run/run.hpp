#pragma once

#include <functional>

#include "engine/base/policy.hpp"
#include "engine/base/result.hpp"
#include "launcher/state/run_options.hpp"

namespace execgate {

// All that `run` does. `adjust` may change the policy each time that it is loaded.
Result<int> run_in_sandbox(RunOptions& options, const std::function<Result<>(Policy&)>& adjust = {});

}  // namespace execgate
