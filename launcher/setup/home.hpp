#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

// Makes the sandbox's home and cache folders, and points package managers at them.
Result<> prepare_home(FilePlan& plan, const SetupRequest& request, EnvironmentChanges& variables);

}  // namespace execgate
