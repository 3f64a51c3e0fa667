#pragma once

#include "engine/commands/exec.hpp"

namespace execgate {

// Whether a reading of the exec, as the program `name`, loses nothing: it is a dry run, or it removes only
// temporary files and what can be built again.
bool is_harmless(const Exec& exec, std::string_view name, Args arguments);

}  // namespace execgate
