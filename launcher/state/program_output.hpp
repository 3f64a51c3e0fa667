#pragma once

#include <chrono>

#include "engine/base/environment.hpp"

namespace execgate {

// Runs the commands side by side in the root folder, outside any sandbox, and gives the start of what each
// prints. Programs are absolute paths. One that fails to start prints nothing; one that is late is killed.
Words outputs_of(std::span<const Words> commands, const Environment& environment, std::chrono::seconds limit);

}  // namespace execgate
