#pragma once

#include <span>
#include <string_view>

namespace execgate {

// A program that an agent's own binary stands in for, when it is started under another name.
struct BuiltInTool {
  std::string_view started_as;
  std::string_view program;  // what rules call it; empty for the agent's own editor, which needs no rule
  std::string_view added_flags{};  // globs, in order, for what the agent puts before the caller's arguments
};

// The text that an agent puts around the model's command, in the `sh -c` that runs it.
struct ToolShell {
  std::string_view whole{};   // a glob for all of the text
  std::string_view before{};  // the command starts after the first of these
  std::string_view after{};   // and ends at the last of these
  bool is_quoted = false;     // as one word
};

// What an agent starts for itself. Each list has a pattern a line.
struct Housekeeping {
  std::string_view commands{};       // started by the agent's own process; they pass no grant
  std::string_view trusted{};        // the same, but nothing can steer them, so they pass one
  std::string_view shells{};         // globs for the text of the agent's own `sh -c`
  std::string_view helpers{};        // started by those shells and commands
  std::string_view tool_variable{};  // set for tool commands only, so that none is taken for housekeeping
  ToolShell tool_shell{};
};

// What is known of the programs that one agent starts.
struct AgentPrograms {
  Housekeeping housekeeping{};
  std::string_view variables{};
  std::span<const BuiltInTool> built_in_tools{};
};

// Globs for the scripts that an agent puts first on PATH, and that go on to the program of their name.
inline constexpr std::string_view agent_shims = "*/rm-guard/*/rm";

// By the name of a profile.
AgentPrograms programs_of_agent(std::string_view name);
// What every agent may start, besides its own housekeeping.
const Housekeeping& common_housekeeping();

}  // namespace execgate
