#pragma once

#include "launcher/state/places.hpp"

namespace execgate {

// Host rules for the registries that the installed package managers use, by their settings or by default.
// The workspace's settings are not read: an agent may have written them.
Words configured_registry_hosts(const Places& places, const Environment& environment);

}  // namespace execgate
