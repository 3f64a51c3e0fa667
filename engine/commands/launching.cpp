#include "engine/commands/launching.hpp"

#include <algorithm>

#include "engine/commands/invocation.hpp"
#include "engine/commands/shell_script.hpp"

namespace execgate {
namespace {

constexpr int max_nested_wrappers = 8;

std::optional<Carrier> as_shell(const Invocation& invocation) {
  const auto has = [&](std::string_view spellings) {
    return std::ranges::any_of(invocation.flags, [&](const Flag& flag) { return flag.is(spellings); });
  };
  Carrier carrier{.is_shell = true, .is_login_shell = has("-l|--login")};
  if (invocation.operands.empty()) return carrier;
  if (has("-c")) carrier.command_at = invocation.operands[0].index;
  const bool reads_stdin =
      has("-s") || (invocation.operands.size() == 1 && invocation.operands[0].text == "-");
  return has("-c") || reads_stdin ? std::optional(carrier) : std::nullopt;
}

std::optional<Carrier> as_wrapper(const Tool& tool, const Invocation& invocation) {
  if (invocation.has_mark('%')) return std::nullopt;
  if (invocation.has_mark('!')) return Carrier{};
  for (size_t at = tool.entry().own_operands; at < invocation.operands.size(); ++at) {
    const Operand& operand = invocation.operands[at];
    if (operand.text != "-" && operand.text.find('=') == std::string::npos) return Carrier{operand.index};
  }
  return tool.is(ToolEntry::runs_anything) ? std::optional(Carrier{}) : std::nullopt;
}

// The argument after a subcommand that starts a program.
std::optional<size_t> launched_at(const Tool& tool, const Invocation& invocation) {
  const std::span<const Operand> operands = invocation.operands;
  std::optional<size_t> found;
  for (const auto subcommand : split(tool.entry().launching, ',')) {
    const auto words = split(subcommand, ' ');
    for (size_t at = invocation.leading().size(); at-- > 0;) {
      if (at + words.size() > operands.size()) continue;
      if (!std::ranges::equal(words, operands.subspan(at, words.size()), {}, {}, &Operand::text)) continue;
      const auto rest = operands.subspan(at + words.size());
      const auto program = std::ranges::find(rest, false, &Operand::doubtful);
      found = std::max(found.value_or(0), program == rest.end() ? invocation.arguments - 1 : program->index);
      break;
    }
  }
  return found;
}

// Like `python -c`, but that the text comes through a pipe.
bool runs_piped_text(const Tool& tool, const Invocation& invocation) {
  const auto is_pipe = [](const Operand& script) {
    return any_glob_matches("- /dev/stdin /dev/fd/* /proc/*/fd/*", script.text);
  };
  return tool.is(ToolEntry::interpreter) &&
         (invocation.arguments == 0 || std::ranges::any_of(invocation.leading(), is_pipe));
}

}  // namespace

std::optional<Carrier> as_carrier(const Tool& tool, Args arguments) {
  if (!tool.is(ToolEntry::shell | ToolEntry::wrapper)) return std::nullopt;
  const auto invocation = Invocation::parse(tool, arguments);
  return tool.is(ToolEntry::shell) ? as_shell(invocation) : as_wrapper(tool, invocation);
}

std::vector<Words> carried_commands(const Words& argv) {
  if (argv.empty()) return {};
  const Args arguments = Args(argv).subspan(1);
  const Tool& tool = Tool::named(base_name(argv[0]));
  const auto carrier = as_carrier(tool, arguments);
  if (!carrier) return {};
  for (const Flag& flag : Invocation::parse(tool, arguments).flags) {
    if (flag.spec.has('!') && flag.value)
      return ShellScript(*flag.value + " " + shell_line(arguments.subspan(flag.index + 1))).commands();
  }
  if (carrier->command_at == Carrier::unwritten) return {};
  const Args rest = arguments.subspan(carrier->command_at);
  if (carrier->is_shell) return ShellScript(rest[0]).commands();
  // `flock FILE -c TEXT`
  if (rest.size() == 2 && is_listed("-c --command", rest[0])) return ShellScript(rest[1]).commands();
  return {Words(rest.begin(), rest.end())};
}

Choice program_choice(const Tool& tool, Args arguments) {
  if (!tool.is_known()) return {};
  const auto invocation = Invocation::respelled(tool, arguments);
  std::optional<size_t> last = launched_at(tool, invocation);
  for (const Flag& flag : invocation.flags) {
    if (!flag.spec.has('!') || (flag.value && any_glob_matches(tool.entry().inert_values, *flag.value)))
      continue;
    last = std::max(last.value_or(0), flag.index);
  }
  if (tool.is(ToolEntry::runs_operand) && !invocation.operands.empty()) {
    last = std::max(last.value_or(0), invocation.leading().back().index);
  }
  // A synonym may have shortened the line, which must not move the choice into a rule's literal words.
  if (last && invocation.arguments < arguments.size()) *last += arguments.size() - invocation.arguments;
  if (tool.is(ToolEntry::runs_anything) && !arguments.empty()) last = arguments.size() - 1;
  if (runs_piped_text(tool, invocation)) last = arguments.size();
  if (tool.entry().closed == "*" || tool.entry().closed.empty()) return {last, tool.entry().closed == "*"};
  // As written, since `pnpm NAME` starts a program where no script has that name.
  const auto operands = Invocation::parse(tool, arguments).operands;
  return {last, !operands.empty() && is_listed(tool.entry().closed, operands[0].text)};
}

Choice carried_choice(Carrier carrier, Args arguments) {
  size_t skipped = 0;
  for (int depth = 0; depth < max_nested_wrappers && carrier.command_at != Carrier::unwritten; ++depth) {
    skipped += carrier.command_at;
    if (carrier.is_shell) return {skipped};
    const Tool& tool = Tool::named(base_name(arguments[skipped]));
    const Args rest = arguments.subspan(++skipped);
    const auto inner = as_carrier(tool, rest);
    if (!inner) {
      Choice choice = program_choice(tool, rest);
      choice.last_program_at = choice.last_program_at ? skipped + *choice.last_program_at : skipped - 1;
      return choice;
    }
    carrier = *inner;
  }
  return {arguments.size()};
}

}  // namespace execgate
