#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// An MCP server or a hook in the user's own settings for an agent.
struct AgentService {
  Words argv{};              // a server's
  std::string shell_text{};  // a hook's
  Words environment{};       // NAME=value entries that the settings give it
};

}  // namespace execgate
