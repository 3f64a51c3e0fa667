#pragma once

#include "engine/base/result.hpp"

namespace execgate {

Result<std::string> toml_as_json(std::string_view toml);

}  // namespace execgate
