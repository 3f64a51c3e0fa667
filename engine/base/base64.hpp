#pragma once

#include <string>
#include <string_view>

namespace execgate {

std::string to_base64(std::string_view bytes);
// Stops at the first character that is not base64.
std::string from_base64(std::string_view text);

}  // namespace execgate
