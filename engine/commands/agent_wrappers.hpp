#pragma once

#include "engine/commands/exec.hpp"

// What agents put between the model and the programs that it asks for.
namespace execgate {

// The agent's `sh -c`, with the model's command in place of all its text. Nothing for any other command.
std::optional<Command> unwrapped_tool_shell(const Command& command, const Standing& caller);

// A process that runs one of `agent_shims`. The sandbox can write that script, so it may do no more than a
// shell that reads its input. The program that it stands before is judged as if the caller had started it.
struct Shim {
  Standing caller;
  Command command;

  // The shell that the command amounts to. Nothing where it starts no shim.
  static std::optional<Command> shell_for(const Command& command, ProgramFinder& finder);
  // Whether the shim's process is going on to that program, or to another shim before it.
  bool leads_to(const Command& next, const StartingEnvironment& start) const;
};

}  // namespace execgate
