#pragma once

#include "engine/base/result.hpp"
#include "engine/data/profile.hpp"

namespace execgate {

// A profile that the user wrote. It is called after its file, NAME.json.
Result<Profile> parse_profile(std::string_view path, std::string_view text);

}  // namespace execgate
