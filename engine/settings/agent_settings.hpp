#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"
#include "engine/data/agent_service.hpp"

namespace execgate {

// The MCP servers and hooks in one of an agent's settings files, whose name tells JSON from TOML.
// `${NAME}` in a server's words is taken from `environment`.
Result<std::vector<AgentService>> services_in(std::string_view file_name, std::string_view text,
                                              std::string_view workspace, const Environment& environment);

// Claude Code keeps settings and login in one file. This gives the sandbox's copy the user's settings
// and MCP servers, and nothing else. Empty where it already has them.
std::string with_claude_settings(std::string_view own, std::string_view users, const std::string& workspace);

}  // namespace execgate
