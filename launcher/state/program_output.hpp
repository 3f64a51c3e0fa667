#pragma once

#include <chrono>

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"

namespace execgate {

// Runs the commands side by side in the root folder, outside any sandbox, and gives the start of what each
// prints. Programs are absolute paths. One that fails to start prints nothing; one that is late is killed.
Words outputs_of(std::span<const Words> commands, const Environment& environment, std::chrono::seconds limit);
// The same for one that must succeed; an error has the end of what it said. It is also killed when `cancel`
// becomes readable.
Result<std::string> output_of(const Words& command, const Environment& environment,
                              std::chrono::seconds limit, int cancel);

}  // namespace execgate
