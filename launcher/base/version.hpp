#pragma once

#include <string_view>

namespace execgate {

std::string_view execgate_version();

}  // namespace execgate
