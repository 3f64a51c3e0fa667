#pragma once

#include <string_view>

#include "launcher/base/fd.hpp"

namespace execgate {

// What keeps the shim from seeing the calls of an ELF file that is open for reading, as in "it is statically
// linked". Empty where nothing does.
Result<std::string_view> obstacle_to_shim(int file);

}  // namespace execgate
