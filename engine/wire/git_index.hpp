#pragma once

#include <functional>

#include "engine/base/result.hpp"

namespace execgate {

// Gives each path in a git index of version 2, 3 or 4. `hash_size` is 20 for SHA-1, and 32 for SHA-256.
Result<> each_indexed_path(std::string_view index, size_t hash_size,
                           const std::function<void(const std::string&)>& visit);

}  // namespace execgate
