#pragma once

#include "engine/base/environment.hpp"
#include "engine/data/profile.hpp"

namespace execgate {

// HOST:PORT of an http or https URL; nothing for other text.
std::optional<std::string> host_rule_of_url(std::string_view url);

// Host rules for the agent's model: the profile's own, and where the user's base URL points.
Words model_hosts(const Profile& profile, const Environment& environment);

}  // namespace execgate
