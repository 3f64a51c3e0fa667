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

std::string absolute(std::string_view path, const Folders& folders) {
  return clean_path(path.starts_with('/') ? path : std::string(folders.cwd).append("/").append(path));
}

bool is_stream(std::string_view path, const Folders& folders) {
  return path == "-" || any_glob_matches("/dev/stdin /dev/fd/* /proc/*/fd/*", absolute(path, folders));
}

// Like `python -c`, but that the text comes through its input or a pipe.
bool runs_piped_text(const Tool& tool, const Invocation& invocation, const Folders& folders) {
  for (const Flag& flag : invocation.flags) {
    if (flag.spec.has('<') && is_stream(flag.value.value_or("-"), folders)) return true;
  }
  const auto is_own_text = [](const Flag& flag) {
    return flag.spec.has('%') || flag.spec.has('<') || flag.written == "--version" ||
           flag.written == "--help" || (flag.spec.has('!') && !flag.spec.has('~'));
  };
  if (!tool.is(ToolEntry::interpreter | ToolEntry::reads_code)) return false;
  if (std::ranges::any_of(invocation.leading(),
                          [&](const Operand& script) { return is_stream(script.text, folders); }))
    return !std::ranges::any_of(invocation.flags, is_own_text);
  const auto operands =
      static_cast<size_t>(std::ranges::count(invocation.operands, false, &Operand::doubtful));
  const bool has_script =
      tool.is(ToolEntry::interpreter) ? !invocation.operands.empty() : operands > tool.entry().own_operands;
  return !has_script && std::ranges::none_of(invocation.flags, is_own_text);
}

// `uv run python -`, `ssh HOST bash`
bool starts_piped_text(Args command, const Folders& folders) {
  if (command.empty()) return false;
  const Tool& tool = Tool::named(base_name(command[0]));
  if (const auto carrier = as_carrier(tool, command.subspan(1)); carrier && carrier->is_shell)
    return carrier->command_at == Carrier::unwritten;
  return command[0] == "-" || runs_piped_text(tool, Invocation::parse(tool, command.subspan(1)), folders);
}

bool has_subcommand_in(std::string_view list, std::span<const Operand> operands) {
  return std::ranges::any_of(split(list, ','), [&](std::string_view subcommand) {
    auto words = split(subcommand, ' ');
    const bool is_whole = words.back() == "$";
    if (is_whole) words.pop_back();
    return (is_whole ? operands.size() == words.size() : operands.size() >= words.size()) &&
           std::ranges::equal(words, operands.first(words.size()), {}, {}, &Operand::text);
  });
}

std::optional<size_t> last_choice(const Tool& tool, const Invocation& invocation, const Folders& folders) {
  std::optional<size_t> last = launched_at(tool, invocation);
  for (const Flag& flag : invocation.flags) {
    const bool names_program =
        flag.spec.has('!') && !(flag.value && any_glob_matches(tool.entry().inert_values, *flag.value));
    // A grant trusts the workspace's files, and no others that the caller points it to.
    const bool names_code =
        flag.spec.has('<') && flag.value && !is_within(absolute(*flag.value, folders), folders.workspace);
    if (names_program || names_code) last = std::max(last.value_or(0), flag.index);
  }
  if (invocation.operands.empty()) return last;
  const Operand& first = invocation.leading().back();
  const auto is_built_in = [&](const Operand& operand) {
    return any_glob_matches(tool.entry().built_in, operand.text);
  };
  const bool is_alias =
      !tool.entry().built_in.empty() && std::ranges::none_of(invocation.leading(), is_built_in);
  return tool.is(ToolEntry::runs_operand) || is_alias ? std::max(last.value_or(0), first.index) : last;
}

size_t command_lines_from(const Tool& tool, Args arguments) {
  if (tool.entry().closed.empty() || tool.entry().closed == "*")
    return tool.entry().closed.empty() ? 0 : arguments.size();
  // As written, since `pnpm NAME` starts a program where no script has that name.
  const auto operands = Invocation::parse(tool, arguments).operands;
  if (operands.empty() || !is_listed(tool.entry().closed, operands[0].text)) return 0;
  return operands[operands[0].text == "run" && operands.size() > 1 ? 1 : 0].index + 1;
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

Choice program_choice(const Tool& tool, Args arguments, const Folders& folders) {
  if (!tool.is_known()) return {};
  const auto invocation = Invocation::respelled(tool, arguments);
  std::optional<size_t> last = last_choice(tool, invocation, folders);
  // A synonym may have shortened the line, which must not move the choice into a rule's literal words.
  if (last && invocation.arguments < arguments.size()) *last += arguments.size() - invocation.arguments;
  const bool launches = launched_at(tool, invocation).has_value();
  const auto& operands = invocation.operands;
  size_t started_at = (launches || tool.is(ToolEntry::runs_operand)) && last ? *last : arguments.size();
  if (tool.is(ToolEntry::hosts) && tool.is(ToolEntry::reads_code) && operands.size() > 1)
    started_at = operands[1].index;
  const bool is_piped = runs_piped_text(tool, invocation, folders);
  if (tool.is(ToolEntry::runs_anything) && !arguments.empty()) last = arguments.size() - 1;
  // What a client sends to a server starts nothing here.
  if (is_piped && (tool.is(ToolEntry::interpreter) || !tool.is(ToolEntry::subcommands | ToolEntry::hosts)))
    last = arguments.size();
  return {
      .last_program_at = last,
      .command_lines_from = command_lines_from(tool, arguments),
      .launches = launches,
      .only_reads = !last && has_subcommand_in(tool.entry().reading, operands),
      .has_unseen_code =
          is_piped || starts_piped_text(arguments.subspan(std::min(started_at, arguments.size())), folders)};
}

Choice carried_choice(Carrier carrier, Args arguments, const Folders& folders) {
  size_t skipped = 0;
  for (int depth = 0; depth < max_nested_wrappers && carrier.command_at != Carrier::unwritten; ++depth) {
    skipped += carrier.command_at;
    if (carrier.is_shell) return {skipped};
    const Tool& tool = Tool::named(base_name(arguments[skipped]));
    const Args rest = arguments.subspan(++skipped);
    const auto inner = as_carrier(tool, rest);
    if (!inner) {
      Choice choice = program_choice(tool, rest, folders);
      choice.command_lines_from += choice.command_lines_from == 0 ? 0 : skipped;
      choice.last_program_at = choice.last_program_at ? skipped + *choice.last_program_at : skipped - 1;
      return choice;
    }
    carrier = *inner;
  }
  return {.last_program_at = arguments.size(), .has_unseen_code = true};
}

}  // namespace execgate
