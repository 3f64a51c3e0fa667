#pragma once

#include "launcher/state/policy_loader.hpp"

namespace execgate {

// `policy trust`: accepts the file as it is now. Gives the changes for which a start would have refused it.
Result<Words> trust_policy(const std::string& path, const Places& places);

}  // namespace execgate
