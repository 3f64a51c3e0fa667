#pragma once

#include "engine/data/profile.hpp"
#include "engine/settings/settings_tree.hpp"
#include "launcher/state/places.hpp"

// An agent's files outside any sandbox.
namespace execgate {

// Only the last name of the pattern can have wildcards.
Words paths_matching(const std::string& pattern);

// The user's own state folder.
std::string users_agent_folder(const StateFolder& state, const Places& places,
                               const Environment& environment);
// One of its files. `../NAME` lies beside the folder until the variable moves that; then it lies inside.
std::string users_agent_file(const StateFolder& state, std::string_view name, const Places& places,
                             const Environment& environment);
// An empty table where the file is missing.
Result<SettingsNode> read_agent_settings(const std::string& path);

// Holds the logins that were made in a sandbox, for every workspace.
std::string shared_login_folder(const Places& places, const Profile& profile);

}  // namespace execgate
