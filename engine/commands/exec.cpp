#include "engine/commands/exec.hpp"

#include <algorithm>
#include <utility>

namespace execgate {
namespace {

std::string_view started_as(const Command& command) {
  return command.argv.empty() ? std::string_view() : command.argv[0];
}

}  // namespace

Args arguments_of(const Command& command) {
  return Args(command.argv).subspan(command.argv.empty() ? 0 : 1);
}

Exec::Exec(const Command& the_command, const Standing& the_caller, ProgramFinder& the_finder,
           const Context& the_context)
    : command(the_command),
      caller(the_caller),
      finder(the_finder),
      context(the_context),
      name(base_name(command.program.path)),
      arguments(arguments_of(command)),
      honest(is_honestly_named(command.program, started_as(command))),
      genuine(honest && command.program.genuine),
      changed_variables(context.start.changed_code_loaders(command.environment)) {
  if (caller.accepted_variables) {
    std::erase_if(changed_variables, [&](const auto& entry) {
      return std::ranges::count(*caller.accepted_variables, entry) > 0;
    });
  }
  if (caller.agent && caller.agent->program.real_path == command.program.real_path) take_as_built_in();
  tool = &Tool::named(name);
  find_carrier();
}

void Exec::find_carrier() {
  if (genuine && changed_loader_variables().empty()) carrier = as_carrier(*tool, arguments);
  if (carrier && started_as(command).starts_with('-')) carrier->is_login_shell = true;
}

void Exec::take_as_built_in() {
  const auto tools = profile().built_in_tools;
  const auto found = std::ranges::find(tools, base_name(started_as(command)), &BuiltInTool::started_as);
  if (found == tools.end()) return;
  built_in = &*found;
  name = found->program.empty() ? found->started_as : found->program;
  for (const auto flag : split(found->added_flags, ' ')) {
    if (!arguments.empty() && glob_matches(flag, arguments[0])) arguments = arguments.subspan(1);
  }
  // The link that names it may be the agent's own: what counts is the file.
  const auto file = command.program.genuine ? command.program : finder.inspect(caller.agent->program.path);
  honest = true;
  genuine = file && file->genuine && file->real_path == command.program.real_path;
}

const Readings& Exec::readings() const {
  if (!readings_) {
    readings_.emplace(command, context.workspace, finder);
    // A copy of the agent's binary does the same, so the name alone makes this a reading.
    for (const BuiltInTool& each : profile().built_in_tools) {
      if (each.program.empty() || base_name(started_as(command)) != each.started_as) continue;
      readings_->add(each.program, Words(arguments.begin(), arguments.end()));
    }
  }
  return *readings_;
}

bool Exec::has_reading_named(std::string_view program, Args with_arguments) const {
  return std::ranges::any_of(readings().all(), [&](const Reading& reading) {
    return std::ranges::count(reading.names, program) > 0 &&
           std::ranges::equal(reading.arguments, with_arguments);
  });
}

bool Exec::runs_script(std::string_view real_path) const {
  return tool->is(ToolEntry::interpreter) && !real_path.empty() &&
         std::ranges::count(readings().all(), real_path, &Reading::script) > 0;
}

std::optional<std::string_view> Exec::shell_text() const {
  if (!carrier || !carrier->is_shell || carrier->command_at == Carrier::unwritten) return std::nullopt;
  return arguments[carrier->command_at];
}

Words Exec::changed_loader_variables() const {
  Words entries;
  std::ranges::copy_if(changed_variables, std::back_inserter(entries), loads_into_any_program);
  return entries;
}

Words Exec::callers_variables() const {
  if (caller.role == Standing::Role::agent) return {};
  Words entries = context.start.new_entries(command.environment);
  if (const Words* given = caller.given_variables.get())
    std::erase_if(entries, [&](const auto& entry) { return std::ranges::count(*given, entry) > 0; });
  return entries;
}

std::string_view Exec::unreadable() const {
  return readings_ || command.program.is_dynamic_loader ? readings().error() : "";
}

Words Exec::accept_variables() {
  Words entries = std::exchange(changed_variables, {});
  if (caller.accepted_variables)
    entries.insert(entries.end(), caller.accepted_variables->begin(), caller.accepted_variables->end());
  find_carrier();
  return entries;
}

std::string Exec::target(Args shown_variables, size_t max_arguments) const {
  std::string line;
  for (const std::string& entry : shown_variables) {
    line +=
        shell_quoted(Environment::name_of(entry)) + "=" + shell_quoted(Environment::value_of(entry)) + " ";
  }
  const Program& program = command.program;
  const auto called = honest ? name : base_name(started_as(command));
  if (!genuine && program.shebang.empty() && called != base_name(program.real_path)) {
    line += "exec -a " + shell_quoted(honest ? std::string_view(program.path) : called) + " ";
  }
  line += shell_quoted(genuine ? name : program.real_path);
  for (const std::string& argument : arguments.first(std::min(arguments.size(), max_arguments)))
    line.append(" ").append(shell_quoted(argument));
  return line;
}

}  // namespace execgate
