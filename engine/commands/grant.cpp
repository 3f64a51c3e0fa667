#include "engine/commands/grant.hpp"

#include <algorithm>

#include "engine/commands/shell_script.hpp"

namespace execgate {
namespace {

// Enough to tell a command line from a chance word, and it keeps the search linear.
constexpr size_t words_compared = 3;
constexpr size_t max_folders_searched = 64;

bool ends_with(Args all, Args tail) {
  return all.size() >= tail.size() && std::ranges::equal(all.last(tail.size()), tail);
}

bool is_shell_script(const Program& program) {
  return !program.shebang.empty() && Tool::named(interpreter_of(program)).is(ToolEntry::shell);
}

// `CC=NAME`, `CFLAGS='-wrapper NAME,x'`, `FLAGS='| NAME'`
bool is_named_in(std::string_view assignment, const Exec& exec) {
  std::string value(Environment::value_of(assignment));
  if (value.find(exec.name) == std::string::npos || is_listed("true false test cat", exec.name)) return false;
  std::ranges::replace_if(
      value, [](char c) { return std::string_view(",=|;&()'\"\t\n").find(c) != std::string_view::npos; },
      ' ');
  return std::ranges::any_of(split(value, ' '), [&](std::string_view word) {
    // `GOPATH=/home/u/go` names a folder.
    return base_name(word) == exec.name &&
           (!word.starts_with('/') || exec.finder.real_path(word) == exec.command.program.real_path);
  });
}

bool starts_line(Args words, const Exec& exec) {
  const Args wanted = exec.arguments.first(std::min(exec.arguments.size(), words_compared));
  return words.size() > wanted.size() && base_name(words[0]) == exec.name &&
         std::ranges::equal(words.subspan(1, wanted.size()), wanted);
}

// Whether the caller of the granted command wrote this very program into its arguments or variables.
bool is_written_in(const Grant& grant, const Exec& exec) {
  if (std::ranges::any_of(grant.assignments, [&](const auto& each) { return is_named_in(each, exec); }))
    return true;
  const Args written = grant.free_words;
  const auto text = exec.shell_text();
  for (size_t at = 0; at < written.size(); ++at) {
    const std::string_view word = written[at];
    const auto value = word.substr(word.starts_with('-') || is_assignment(word) ? word.find('=') + 1 : 0);
    if ((text && (word == *text || value == *text)) || starts_line(written.subspan(at), exec)) return true;
    if (value.find(exec.name) == std::string_view::npos) continue;
    // The tool may split one argument itself, and add to it.
    const auto pieces = split(value, ' ');
    const size_t shared = std::min(pieces.size() - 1, exec.arguments.size());
    if (!pieces.empty() && (pieces.size() > 1 || value != word) && base_name(pieces[0]) == exec.name &&
        (shared == 0 || pieces[1] == exec.arguments[0]))
      return true;
  }
  return false;
}

bool serves_reading(const Exec& exec, bool continues_origin) {
  if (exec.carrier || (continues_origin && choice_of(exec).only_reads)) return true;
  if (!exec.genuine || !exec.changed_loader_variables().empty()) return false;
  const Line line = line_of(exec.name, exec.arguments);
  return std::ranges::any_of(split(reading_helpers, '\n'), [&](std::string_view pattern) {
    return matches(Pattern::parse(pattern, {}).words, line, Strictness::strict);
  });
}

bool is_spelled_out_by(const Origin& origin, const Exec& exec) {
  const Words& argv = exec.command.argv;
  return std::ranges::count(origin.spelled_commands, argv) > 0 && exec.changed_variables.empty() &&
         (exec.genuine ||
          (exec.honest && clean_path(exec.command.cwd + "/" + argv[0]) == exec.command.program.path));
}

// Whether it is a look-alike from a folder that the caller put on PATH.
bool is_planted(Args added_to_path, const Exec& exec) {
  const Program& program = exec.command.program;
  if (program.genuine || program.is_projects_own || added_to_path.empty()) return false;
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
  if (origin != nullptr && is_spelled_out_by(*origin, exec)) return {Basis::grant, false, true};
  const bool continues = origin != nullptr && (is_helper(*origin, exec) || is_re_exec(*origin, exec)) &&
                         !is_planted(origin->added_to_path, exec);
  if (const Grant* grant = caller.grant.get()) {
    if (grant->is_for_reading)
      return serves_reading(exec, continues) ? Inherited{Basis::grant, continues} : Inherited{};
    if (continues || !(is_written_in(*grant, exec) || is_planted(grant->added_to_path, exec))) {
      return {Basis::grant, continues};
    }
  }
  return {continues ? origin->re_exec_basis : std::nullopt, continues};
}

Choice choice_of(const Exec& exec) {
  const Folders folders{exec.command.cwd, exec.context.workspace};
  return exec.carrier ? carried_choice(*exec.carrier, exec.arguments, folders)
                      : program_choice(*exec.tool, exec.arguments, folders);
}

void pass_grant(const Exec& exec, size_t spelled_out, Standing& standing, Origin& origin) {
  // The agent's own text sources a file that the sandbox can write.
  if (const auto text = exec.shell_text(); text && exec.is_unwrapped) {
    origin.spelled_commands = ShellScript(*text).commands();
    return;
  }
  const Choice choice = choice_of(exec);
  origin.chooses =
      exec.built_in != nullptr || (choice.last_program_at && *choice.last_program_at >= spelled_out);
  origin.only_reads = choice.only_reads;
  origin.re_exec_basis = Basis::grant;
  // A shell script in front of the real tool needs programs of its own. Limits start where the tool does.
  const bool is_script = is_shell_script(exec.command.program);
  if (origin.chooses && !is_script) return;
  const auto from = [&](size_t first) {
    return exec.arguments.subspan(std::min(first, exec.arguments.size()));
  };
  const Args free = from(std::max(spelled_out, choice.command_lines_from));
  Grant grant{Words(free.begin(), free.end()), exec.callers_variables(), origin.added_to_path,
              origin.only_reads && !is_script};
  std::ranges::copy_if(from(spelled_out), std::back_inserter(grant.assignments), is_assignment);
  standing.grant = std::make_shared<Grant>(std::move(grant));
}

std::shared_ptr<const Grant> remaining_grant(const Exec& exec, const Inherited& inherited) {
  const Standing& caller = exec.caller;
  const bool starts_tool = inherited.continues_origin && caller.grant &&
                           !is_shell_script(exec.command.program) && !exec.tool->is(ToolEntry::shell);
  if (starts_tool && caller.origin->chooses) return nullptr;
  if (starts_tool && caller.origin->only_reads) return std::make_shared<Grant>(Grant{.is_for_reading = true});
  return caller.grant;
}

bool continues_root(const Exec& exec, const Inherited& inherited) {
  if (exec.caller.role == Standing::Role::launch) return true;
  if (!exec.caller.is_root) return false;
  const Origin& root = *exec.caller.origin;
  if (!root.is_carrier || !Tool::named(root.name).is(ToolEntry::shell)) {
    return inherited.continues_origin || exec.command.same_process ||
           (!root.arguments.empty() && ends_with(exec.arguments, root.arguments));
  }
  // A shell also runs its last command in its own place, unasked.
  const auto says_exec = [&](const std::string& text) {
    return text.find("exec " + exec.command.argv[0]) != text.npos;
  };
  return exec.command.same_process && !exec.command.argv.empty() &&
         std::ranges::any_of(root.arguments, says_exec);
}

}  // namespace execgate
