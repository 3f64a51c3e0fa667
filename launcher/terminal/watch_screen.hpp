#pragma once

#include "engine/base/result.hpp"

namespace execgate {

// Takes over the terminal, and shows the questions and decisions of the runs that control_sockets() finds,
// until the person quits. Gives the exit status.
Result<int> watch_runs(const std::string& control_option);

}  // namespace execgate
