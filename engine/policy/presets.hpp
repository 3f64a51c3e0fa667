#pragma once

#include "engine/base/text.hpp"

namespace execgate {

Words preset_names();

// The text of a policy file, with comments. `name` is one of preset_names().
std::string preset_text(std::string_view name, const Words& registry_hosts);

}  // namespace execgate
