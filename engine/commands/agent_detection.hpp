#pragma once

#include "engine/commands/exec.hpp"

namespace execgate {

// The profile "none" where the command is no known agent.
const Profile& detect_profile(const Words& root_command);

// The known agent that an exec starts, by its name or by where it is installed. Null for any other program.
const Profile* agent_started_by(const Exec& exec);

}  // namespace execgate
