#pragma once

#include "engine/data/profile.hpp"

namespace execgate {

// The profile "none" where the command is no known agent.
const Profile& detect_profile(const Words& root_command);

}  // namespace execgate
