#pragma once

#include <functional>
#include <optional>

#include "engine/base/result.hpp"

namespace execgate {

// Gets the present text, if the file exists, and gives the new one.
using PolicyChange = std::function<Result<std::string>(const std::optional<std::string>&)>;

// Changes a policy file under its folder's lock and in one step. A link stays a link and the mode is kept.
// Text that is no valid policy is never written.
Result<> change_policy_file(const std::string& path, const PolicyChange& change);

}  // namespace execgate
