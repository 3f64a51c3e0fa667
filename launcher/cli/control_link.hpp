#pragma once

#include <string>

#include "engine/base/result.hpp"

namespace execgate {

// Joins a run's control socket to stdin and stdout until the run ends, for a program that can start a process
// where the run is, but not connect to it. It waits for a run that is just starting.
Result<int> link_to_control(const std::string& path);

}  // namespace execgate
