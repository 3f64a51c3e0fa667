#pragma once

#include <string_view>

// Files in the home folder that programs stumble on when they cannot read them, and that often hold no login.
namespace execgate {

// Whether it has no comment, and each setting is one that cannot hold a login.
bool is_plain_git_config(std::string_view text);

// An address or a variable may be a login.
bool is_plain_cargo_settings(std::string_view text);

}  // namespace execgate
