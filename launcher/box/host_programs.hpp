#pragma once

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// From a folder on PATH that the user cannot write, since a sandbox may have written to any other.
Result<std::string> find_host_program(const std::string& name, std::string_view package);

struct HostCommand {
  Words argv;  // the first is a path
  Words variables{};
  bool shows_progress = false;  // its stderr is the user's
};

// Runs outside any sandbox, in the root folder. Gives its output, less the last newline.
Result<std::string> run_on_host(const HostCommand& command);

}  // namespace execgate
