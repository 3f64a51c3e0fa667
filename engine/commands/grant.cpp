#include "engine/commands/grant.hpp"

#include <algorithm>

namespace execgate {
namespace {

// Enough to tell a command line from a chance word, and it keeps the search linear.
constexpr size_t words_compared = 3;
constexpr size_t max_folders_searched = 64;

bool ends_with(Args all, Args tail) {
  return all.size() >= tail.size() && std::ranges::equal(all.last(tail.size()), tail);
}

// Whether the caller of the granted command wrote this very program into its arguments.
bool is_written_in(const Grant& grant, const Exec& exec) {
  const Args written = grant.free_arguments;
  const auto text = exec.shell_text();
  const Args wanted = exec.arguments.first(std::min(exec.arguments.size(), words_compared));
  for (size_t at = 0; at < written.size(); ++at) {
    const std::string_view word = written[at];
    const auto value = word.substr(word.find('=') + 1);
    if (is_assignment(word) && base_name(value.substr(0, value.find(' '))) == exec.name) return true;
    if (grant.closed) continue;
    if (text && (word == *text || value == *text)) return true;
    const Args rest = written.subspan(at + 1);
    if (base_name(word) == exec.name && rest.size() >= wanted.size() &&
        std::ranges::equal(rest.first(wanted.size()), wanted)) {
      return true;
    }
  }
  return false;
}

// Whether it is a look-alike from a folder that the caller put on PATH.
bool is_planted(Args added_to_path, const Exec& exec) {
  const Program& program = exec.command.program;
  if (program.genuine || added_to_path.empty()) return false;
  // Each file that is inspected for a loader is one that the loader may then open.
  if (program.is_dynamic_loader || added_to_path.size() > max_folders_searched) return true;
  return std::ranges::any_of(added_to_path, [&](const std::string& folder) {
    const auto found = exec.finder.inspect(folder + "/" + std::string(base_name(program.path)));
    return found && found->real_path == program.real_path;
  });
}

bool is_helper(const Origin& origin, const Exec& exec) {
  const auto owner = exec.name.substr(0, exec.name.find('-'));
  if (!exec.caller.is_origin_itself || origin.chooses || !exec.genuine || origin.name != owner) return false;
  const Tool& tool = Tool::named(owner);
  return owner == exec.name ? !tool.entry().helpers.empty()
                            : tool.has_helper(exec.name.substr(owner.size() + 1));
}

bool is_re_exec(const Origin& origin, const Exec& exec) {
  if (exec.command.cwd != origin.cwd) return false;
  if (const Args argv = exec.command.argv; origin.is_carrier && !argv.empty()) {
    if (ends_with(origin.arguments, argv)) return true;
    if (!origin.fed_program.empty() && origin.re_exec_basis && exec.caller.is_origin_itself && exec.honest &&
        argv[0] == origin.fed_program)
      return true;
  }
  if (!ends_with(exec.arguments, origin.arguments)) return false;
  if (exec.command.same_process && !origin.script.empty()) {
    const bool is_last_step = exec.caller.awaits_interpreter || exec.caller.role == Standing::Role::agent;
    if (is_last_step || origin.name == exec.name || exec.runs_script(origin.script)) return true;
  }
  return exec.has_reading_named(origin.name, origin.arguments);
}

}  // namespace

Origin Origin::of(const Exec& exec) {
  const Program& program = exec.command.program;
  Words added = exec.context.start.added_to_path(exec.command.environment);
  // What lies beside a program, as in a virtual environment, is no more the caller's choice than it was.
  if (!program.genuine) std::erase(added, folder_of(program.path));
  const bool feeds = exec.carrier && exec.tool->is(ToolEntry::runs_anything) &&
                     exec.carrier->command_at != Carrier::unwritten;
  return {.name = std::string(exec.name),
          .arguments = Words(exec.arguments.begin(), exec.arguments.end()),
          .cwd = exec.command.cwd,
          .script = program.shebang.empty() ? "" : program.real_path,
          .fed_program = feeds ? exec.arguments[exec.carrier->command_at] : "",
          .added_to_path = std::move(added),
          .is_carrier = exec.carrier.has_value()};
}

Inherited inherited_by(const Exec& exec) {
  const Standing& caller = exec.caller;
  if (caller.role == Standing::Role::launch) return {Basis::root};
  if (caller.awaits_interpreter && !exec.command.program.genuine) return {};
  const Origin* origin = caller.origin.get();
  const bool continues = origin != nullptr && (is_helper(*origin, exec) || is_re_exec(*origin, exec)) &&
                         !is_planted(origin->added_to_path, exec);
  if (const Grant* grant = caller.grant.get()) {
    if (continues || !(is_written_in(*grant, exec) || is_planted(grant->added_to_path, exec))) {
      return {Basis::grant, continues};
    }
  }
  return {continues ? origin->re_exec_basis : std::nullopt, continues};
}

void pass_grant(const Exec& exec, size_t spelled_out, Standing& standing, Origin& origin) {
  const Choice choice = exec.carrier ? carried_choice(*exec.carrier, exec.arguments)
                                     : program_choice(*exec.tool, exec.arguments);
  origin.chooses =
      exec.built_in != nullptr || (choice.last_program_at && *choice.last_program_at >= spelled_out);
  origin.re_exec_basis = Basis::grant;
  // A shell script in front of the real tool needs programs of its own. The grant ends where the tool starts.
  if (origin.chooses && !is_shell_script(exec.command.program)) return;
  const Args free = exec.arguments.subspan(std::min(spelled_out, exec.arguments.size()));
  standing.grant =
      std::make_shared<Grant>(Grant{Words(free.begin(), free.end()), choice.closed, origin.added_to_path});
}

bool is_shell_script(const Program& program) {
  return !program.shebang.empty() && Tool::named(interpreter_of(program)).is(ToolEntry::shell);
}

}  // namespace execgate
