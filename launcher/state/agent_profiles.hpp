#pragma once

#include "engine/settings/model_settings.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// The profile that --agent names, or else that of the root command. The user's own profiles count too.
Result<const Profile*> choose_profile(const RunOptions& options, const Words& root_command,
                                      const Places& places);

// Puts the keys and base URLs of the agent's settings into this process's environment, and gives the rest of
// what they say of the model. Only the first call reads them, and never a file that the policy lets the agent
// write.
const ModelSettings& adopt_model_settings(const LoadedPolicy& loaded, const RunOptions& options,
                                          const Words& root_command, const Places& places);

}  // namespace execgate
