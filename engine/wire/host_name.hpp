#pragma once

#include <optional>
#include <string>

namespace execgate {

// In lower case and without a trailing dot; nothing for text that is no host name.
std::optional<std::string> canonical_name(std::string_view text);

}  // namespace execgate
