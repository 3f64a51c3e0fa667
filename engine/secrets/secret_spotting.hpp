#pragma once

#include <optional>

#include "engine/base/text.hpp"

namespace execgate {

// Whether a variable's name says that it holds a secret.
bool is_secret_name(std::string_view name);

// Whether a value holds a private key, an Authorization header or a setting such as `password=...`.
bool holds_secret(std::string_view value);

// The value with the logins taken out of its URLs; nothing where it has none.
std::optional<std::string> without_url_logins(std::string_view value);

}  // namespace execgate
