#pragma once

#include "launcher/base/fd.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// Keeps runs and an undo apart, in a workspace and in those above and below it. Each lasts until its
// descriptor closes, and no fork has a share in it.
Result<Fd> lock_for_run(const Places& places, const std::string& workspace);
Result<Fd> lock_for_undo(const Places& places, const std::string& workspace);

}  // namespace execgate
