#pragma once

#include <optional>

#include "engine/wire/git_config.hpp"

namespace execgate {

// One of the user's global settings as the sandbox gets it; nothing for a login, or for what needs one.
std::optional<GitSetting> shareable_git_setting(GitSetting setting, bool has_ssh_agent);

bool is_git_include(const GitSetting& setting);
// Whether the value is a file or folder that git will read.
bool names_git_file(const GitSetting& setting);
bool turns_signing_on(const GitSetting& setting);

}  // namespace execgate
