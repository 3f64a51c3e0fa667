#include "engine/commands/agent_detection.hpp"

#include <algorithm>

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

bool is_agents_file(const Profile& profile, std::string_view path) {
  const auto name = base_name(path);
  const auto stem = name.substr(0, name.find('.'));
  const bool is_main_file = is_listed("cli index", stem) || std::ranges::count(profile.programs, stem) > 0;
  return std::ranges::any_of(profile.programs, [&](const std::string& program) {
    const size_t at = path.rfind(program);
    if (at == std::string_view::npos) return false;
    if (name == program || folder_of(path).ends_with("/" + program + "/versions")) return true;
    const size_t package = path.rfind("node_modules/");
    return is_main_file && package != std::string_view::npos &&
           path.substr(package).starts_with("node_modules/" + program + "/");
  });
}

}  // namespace

const Profile* agent_started_by(const Exec& exec) {
  if (exec.built_in != nullptr) return nullptr;
  std::string_view file = exec.command.program.real_path;
  if (is_listed("node nodejs bun", exec.name)) {
    const auto invocation = Invocation::parse(*exec.tool, exec.arguments);
    if (!invocation.operands.empty() && !invocation.has_mark('!'))
      file = exec.arguments[invocation.leading().back().index];
  }
  // Under another name, the running agent's file is one of its tools.
  if (exec.caller.agent && exec.caller.agent->program.real_path == file) file = "";
  const auto profiles = all_profiles();
  const auto found = std::ranges::find_if(profiles, [&](const Profile& profile) {
    return std::ranges::count(profile.programs, exec.name) > 0 || is_agents_file(profile, file);
  });
  return found == profiles.end() ? nullptr : &*found;
}

const Profile& detect_profile(const Words& root_command) {
  for (Args command = root_command; !command.empty(); command = wrapped_command(command)) {
    for (const Profile& profile : all_profiles()) {
      if (names_agent(profile, command[0])) return profile;
    }
  }
  return all_profiles().front();
}

}  // namespace execgate
