#pragma once

#include "launcher/base/leftovers.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// Removes what killed runs and commands have left, and begins the list of what this process would leave.
Leftovers clear_leftovers(const Places& places);

// `doctor`: the state folder, once it has taken what a run writes there; or the cause and the remedy.
Result<std::string> try_state_folder();

}  // namespace execgate
