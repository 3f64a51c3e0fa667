#include "engine/commands/housekeeper.hpp"

#include <algorithm>

#include "engine/commands/invocation.hpp"

namespace execgate {
namespace {

using Role = Standing::Role;

// What the system's own profile scripts run in a login shell. They tell nothing that a builtin could not.
constexpr std::string_view login_commands =
    "id -u\nid -un\nid -gn\nlocale-check C.UTF-8\nrun-parts --list --regex * /etc/profile.d";

// Without the options before a subcommand.
Line essential_line(const Exec& exec) {
  if (!exec.tool->is(ToolEntry::subcommands)) return line_of(exec.name, exec.arguments);
  const auto operands = Invocation::parse(*exec.tool, exec.arguments).operands;
  return line_of(exec.name, operands.empty() ? exec.arguments.last(std::min<size_t>(exec.arguments.size(), 1))
                                             : exec.arguments.subspan(operands[0].index));
}

bool is_named_as_agent(const Exec& exec) {
  return std::ranges::count(exec.profile().programs, exec.name) > 0;
}

bool starts_server(const AgentService& service, const Exec& exec) {
  if (service.argv.empty() || !std::ranges::equal(Args(service.argv).subspan(1), exec.arguments))
    return false;
  const std::string& program = service.argv[0];
  if (program.find('/') == std::string::npos) return exec.genuine && exec.name == program;
  const auto full = program.starts_with('/') ? program : std::string(exec.context.workspace) + "/" + program;
  return exec.honest && clean_path(full) == exec.command.program.path;
}

}  // namespace

Housekeeper::Kind Housekeeper::classify(const Exec& exec) const {
  const Role role = exec.caller.role;
  if (exec.is_unwrapped) return Kind::none;
  if (role == Role::agent) return classify_agents_own(exec);
  if (!exec.genuine || !exec.changed_loader_variables().empty()) return Kind::none;
  if (role == Role::launcher && is_named_as_agent(exec) && exec.changed_variables.empty()) return Kind::agent;
  if (role == Role::helper && is_on(&Housekeeping::helpers, exec)) return Kind::plain;
  if (exec.caller.is_login_shell && matches_any(login_commands, essential_line(exec))) return Kind::plain;
  return exec.built_in != nullptr && exec.built_in->program.empty() ? Kind::plain : Kind::none;
}

Housekeeper::Kind Housekeeper::classify_agents_own(const Exec& exec) const {
  const auto variable = exec.profile().housekeeping.tool_variable;
  const bool is_for_tool =
      !variable.empty() && exec.context.start.is_changed(exec.command.environment, variable);
  const std::string_view agent_file = exec.caller.agent->program.real_path;
  if (!is_for_tool && is_service(exec)) return Kind::service;
  if (!exec.changed_loader_variables().empty()) return Kind::none;
  if (exec.command.program.real_path == agent_file) {
    return is_for_tool || exec.built_in != nullptr ? Kind::plain : Kind::agent;
  }
  if (is_for_tool || !exec.genuine) return Kind::none;
  if (const auto text = exec.shell_text()) {
    const auto fits = [&](std::string_view glob) { return glob_matches(glob, trimmed(*text)); };
    return std::ranges::any_of(split(exec.profile().housekeeping.shells, '\n'), fits) ? Kind::task
                                                                                      : Kind::none;
  }
  if (is_on(&Housekeeping::commands, exec)) return Kind::task;
  if (!exec.changed_variables.empty()) return Kind::none;
  if (is_on(&Housekeeping::trusted, exec)) return Kind::service;
  const bool is_relaunch =
      exec.runs_script(agent_file) && !program_choice(*exec.tool, exec.arguments).last_program_at;
  return is_relaunch || is_named_as_agent(exec) ? Kind::agent : Kind::none;
}

bool Housekeeper::is_service(const Exec& exec) const {
  return std::ranges::any_of(services_, [&](const AgentService& service) {
    const auto is_its_own = [&](const std::string& entry) {
      return std::ranges::count(service.environment, entry) > 0;
    };
    const bool runs_hook = !service.shell_text.empty() && exec.shell_text() == service.shell_text;
    return (runs_hook || starts_server(service, exec)) &&
           std::ranges::all_of(exec.changed_variables, is_its_own);
  });
}

bool Housekeeper::is_on(std::string_view Housekeeping::* list, const Exec& exec) const {
  const Line line = essential_line(exec);
  return matches_any(exec.profile().housekeeping.*list, line) ||
         matches_any(common_housekeeping().*list, line);
}

bool Housekeeper::matches_any(std::string_view patterns, const Line& line) const {
  const auto [entry, is_new] = parsed_.try_emplace(patterns.data());
  if (is_new) {
    for (const auto text : split(patterns, '\n')) entry->second.push_back(Pattern::parse(text, {}));
  }
  return std::ranges::any_of(entry->second, [&](const Pattern& pattern) {
    return matches(pattern.words, line, Strictness::strict);
  });
}

}  // namespace execgate
