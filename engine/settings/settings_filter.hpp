#pragma once

#include "engine/settings/settings_tree.hpp"

namespace execgate {

enum class SecretHandling {
  replace,  // by the placeholder, so that the file keeps its shape
  drop,     // the whole setting, so that its tool goes on without a login
};

// Takes every secret out of parsed settings, and gives the names of the settings that held one. A URL only
// loses its login.
Words remove_secrets(SettingsNode& root, SecretHandling handling);

bool is_table_of_headers(std::string_view name);
// Any other header's value may be a secret.
bool is_harmless_header(std::string_view name);

// A value of a format with a setting a line, without the quotes around it.
std::string_view unquoted(std::string_view value);

struct FilteredFile {
  std::string content;
  Words removed{};  // what held a secret
};

// A file of any kind, with the placeholder for its secrets. An error where it is not of the format that its
// name says. A program or an image stays as it is.
Result<FilteredFile> without_secrets(std::string_view file_name, std::string_view bytes);

}  // namespace execgate
