#pragma once

#include "engine/commands/command_judge.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// Adds what keeps the agent's commands inside the sandbox to its command line (empty for `check`) and to its
// environment, which is otherwise final.
Result<CommandContext> set_up_agent(const LoadedPolicy& loaded, const Places& places, Words& command,
                                    Environment& environment);

}  // namespace execgate
