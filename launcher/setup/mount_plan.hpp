#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

// Parents come before what lies in them, and the root first of all.
std::vector<Mount> plan_mounts(const FilePlan& plan, const SetupRequest& request);

}  // namespace execgate
