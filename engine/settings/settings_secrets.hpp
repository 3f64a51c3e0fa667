#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// Whether a file's name says that it is JSON or TOML.
bool is_structured_settings(std::string_view name);

// Puts the placeholder in place of each string whose key ends in a word such as "token" or "apiKey", as in an
// MCP server's environment or headers. All else is kept byte for byte. Gives the keys.
Words withhold_settings_secrets(std::string& text);

}  // namespace execgate
