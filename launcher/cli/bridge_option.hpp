#pragma once

#include "engine/base/result.hpp"
#include "launcher/state/run_options.hpp"

namespace execgate {

// Adds a --bridge to the options. It passes an organisation's list only where it leads back to whoever
// started the run, who could as well talk to the sandbox through its standard streams.
Result<> add_bridge(RunOptions& options, const std::string& value);

}  // namespace execgate
