#pragma once

#include <optional>

#include "engine/base/text.hpp"

// The one detector of secrets, for the environment and for settings files.
namespace execgate {

// Whether the name of a variable, a setting or a flag says that it holds a secret.
bool is_secret_name(std::string_view name);

// Whether the whole of a value is a secret, going by its name. A switch and a path to a file are none.
bool is_named_secret(std::string_view name, std::string_view value);

// Whether a value only says where its secret comes from: `${NAME}`, `Bearer $NAME`, `{env:NAME}`.
bool is_secret_reference(std::string_view value);

// Whether a value looks generated: long, with letters and digits, and no words.
bool looks_random(std::string_view value, size_t min_length);

// Whether a variable's value holds a well-known token, a private key, an Authorization header or a setting
// such as `password=...`, also in base64.
bool holds_secret(std::string_view value);

// The value with the logins taken out of its URLs; nothing where it has none.
std::optional<std::string> without_url_logins(std::string_view value);

enum class TextKind {
  variable,  // all is literal
  setting,   // may refer to a variable
  command,   // the same, and a blank ends a value
  code,      // scripts and prose, where `token = next()` is no secret: only what looks generated counts
};

// The text with the placeholder for each secret in it, and without the logins of its URLs.
std::string redacted(std::string_view text, TextKind kind);

}  // namespace execgate
