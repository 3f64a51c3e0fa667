#pragma once

#include "launcher/state/policy_loader.hpp"

namespace execgate {

// Through the file itself, or through any link or folder on the way to it.
bool agent_may_change(const PolicySnapshot& file, const PolicyTrust::IsWritable& agent_may_write);

// `policy trust`: accepts the file as it is now. Gives the changes for which a start would have refused it.
Result<Words> trust_policy(const std::string& path, const Places& places);

}  // namespace execgate
