#pragma once

#include "launcher/state/places.hpp"

namespace execgate {

// The values of `execgate secret set`, each under the name of its variable.
Result<Environment> read_stored_secrets(const Places& places);
// Concurrent changes lose nothing.
Result<> store_secret(const Places& places, std::string_view name, std::string_view value);
// An error where none of them is stored.
Result<> remove_secrets(const Places& places, std::span<const std::string_view> names);

}  // namespace execgate
