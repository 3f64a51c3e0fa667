#pragma once

#include "launcher/gates/backend.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// `--backend preload`. Adds the folder of its library to what the policy lets the sandbox read.
// The arguments must outlive the back end.
Result<std::unique_ptr<Backend>> preload_backend(EventLoop& loop, LoadedPolicy& loaded, const Places& places);

}  // namespace execgate
