#include "engine/commands/agent_detection.hpp"

#include "engine/commands/invocation.hpp"
#include "engine/commands/launching.hpp"

namespace execgate {
namespace {

// The command that a wrapper or `npx` would start. Empty for any other program.
Args wrapped_command(Args command) {
  const auto name = base_name(command[0]);
  const Args arguments = command.subspan(1);
  const Tool& tool = Tool::named(name);
  if (name == "npx") {
    const auto operands = Invocation::parse(tool, arguments).operands;
    return operands.empty() ? Args() : arguments.subspan(operands[0].index);
  }
  const auto carrier = tool.is(ToolEntry::wrapper) ? as_carrier(tool, arguments) : std::nullopt;
  return carrier && carrier->command_at != Carrier::unwritten ? arguments.subspan(carrier->command_at)
                                                              : Args();
}

}  // namespace

const Profile& detect_profile(const Words& root_command) {
  for (Args command = root_command; !command.empty(); command = wrapped_command(command)) {
    for (const Profile& profile : all_profiles()) {
      if (names_agent(profile, command[0])) return profile;
    }
  }
  return all_profiles().front();
}

}  // namespace execgate
