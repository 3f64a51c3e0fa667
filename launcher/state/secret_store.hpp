#pragma once

#include "launcher/state/places.hpp"

namespace execgate {

std::string store_path(const Places& places);
// The values of `execgate secret set`, each under the name of its variable or under command_key().
Result<Environment> read_stored_secrets(const Places& places);
std::string_view variable_of_stored(std::string_view entry);
// Concurrent changes lose nothing.
Result<> store_secret(const Places& places, std::string_view name, std::string_view value);
// An error where none of them is stored.
Result<> remove_secrets(const Places& places, std::span<const std::string_view> names);

}  // namespace execgate
