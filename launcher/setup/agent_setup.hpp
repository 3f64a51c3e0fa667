#pragma once

#include "engine/commands/command_judge.hpp"
#include "launcher/setup/request.hpp"

namespace execgate {

// Adds what keeps the agent's commands inside the sandbox to its command line and its environment.
void keep_agent_inside(const Profile& profile, Words& command, EnvironmentChanges& variables);
// `environment` is the sandbox's.
CommandContext command_context(const SetupRequest& request, const Environment& environment);
// For subcommands that start no sandbox.
Result<CommandContext> command_context(const SetupRequest& request);

}  // namespace execgate
