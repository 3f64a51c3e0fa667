#pragma once

#include "engine/secrets/brokering.hpp"

namespace execgate {

using Withheld = Brokered;

// Takes every secret out of `environment`, and leaves a placeholder for those that have a place to go.
Result<Withheld> withhold_secrets(const SecretSources& sources, Environment& environment);

}  // namespace execgate
