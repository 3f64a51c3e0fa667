#include "engine/commands/agent_wrappers.hpp"

#include <algorithm>

namespace execgate {
namespace {

bool is_agent_shim(const Program& program) {
  // A copy of a script that a rule names stays that script.
  return program.shebang.size() == 1 && any_glob_matches(agent_shims, program.path) &&
         program.known_as.empty();
}

}  // namespace

std::optional<Command> unwrapped_tool_shell(const Command& command, const Standing& caller) {
  if (caller.role != Standing::Role::agent || command.argv.size() < 3) return std::nullopt;
  const ToolShell& wrapper = caller.agent->profile.housekeeping.tool_shell;
  std::string_view text = command.argv.back();
  if (wrapper.whole.empty() || !glob_matches(wrapper.whole, text)) return std::nullopt;
  const auto shell = as_carrier(Tool::named(base_name(command.program.path)), Args(command.argv).subspan(1));
  if (!shell || !shell->is_shell || shell->command_at != command.argv.size() - 2) return std::nullopt;
  text.remove_prefix(text.find(wrapper.before) + wrapper.before.size());
  text = text.substr(0, text.rfind(wrapper.after));
  Command unwrapped = command;
  unwrapped.argv.back() = text;
  if (!wrapper.is_quoted) return unwrapped;
  // Only a redirection of its input may follow the word.
  const auto words = split_shell(text, ShellText::script).words;
  if (words.size() == 1 || (words.size() == 3 && words[1].text == "<")) unwrapped.argv.back() = words[0].text;
  return unwrapped;
}

std::optional<Command> Shim::shell_for(const Command& command, ProgramFinder& finder) {
  if (!is_agent_shim(command.program)) return std::nullopt;
  const std::string& path = command.program.shebang[0];
  const auto shell = finder.inspect(path);
  if (!shell || !shell->genuine || !Tool::named(base_name(path)).is(ToolEntry::shell)) return std::nullopt;
  return Command{*shell, {path}, command.environment, command.cwd};
}

bool Shim::leads_to(const Command& next, const StartingEnvironment& start) const {
  const auto changed = [&](const Command& each) { return start.changed_code_loaders(each.environment); };
  return next.same_process && (next.program.genuine || is_agent_shim(next.program)) &&
         base_name(next.program.path) == base_name(command.program.path) && next.cwd == command.cwd &&
         std::ranges::equal(arguments_of(next), arguments_of(command)) &&
         std::ranges::is_permutation(changed(next), changed(command));
}

}  // namespace execgate
