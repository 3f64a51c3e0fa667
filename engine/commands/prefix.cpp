#include "engine/commands/prefix.hpp"

#include <algorithm>

#include "engine/commands/grant.hpp"
#include "engine/commands/invocation.hpp"

namespace execgate {
namespace {

constexpr size_t max_prefix_length = 60;

bool is_lower_case_word(std::string_view word) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  return !word.empty() && is_letter(word[0]) &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789:_-") == word.npos;
}

// How many words can name what the tool does: two in `gh pr view` and `git stash drop`.
size_t subcommand_depth(std::string_view name, std::string_view first) {
  const Tool& tool = Tool::named(name);
  if (!tool.is(ToolEntry::subcommands)) return tool.is_known() ? 0 : 2;
  if (is_listed("gcloud az", name)) return 3;
  const Section* section = tool.section(first);
  const bool is_group =
      (section != nullptr && section->is_group) ||
      is_listed("stash remote worktree submodule reflog config pip tool mod rollout state", first);
  return is_group || (tool.entry().closed.empty() && tool.entry().launching.empty()) ? 2 : 1;
}

}  // namespace

bool needs_exact_rule(std::string_view program) {
  const auto name = base_name(program);
  return Tool::named(name).is(ToolEntry::hosts) || is_listed("rm chmod chown dd mv", name);
}

size_t telling_arguments(std::string_view program, Args arguments) {
  const Tool& tool = Tool::named(base_name(program));
  if (tool.is(ToolEntry::runs_anything) || needs_exact_rule(program)) {
    return arguments.size();
  }
  size_t count = program_choice(tool, arguments).last_program_at.value_or(SIZE_MAX) + 1;
  const auto invocation = Invocation::parse(tool, arguments);
  if (tool.is(ToolEntry::subcommands | ToolEntry::interpreter) && !invocation.operands.empty()) {
    const bool names_script = invocation.operands[0].text == "run" && invocation.operands.size() > 1;
    count = std::max(count, invocation.operands[names_script ? 1 : 0].index + 1);
  }
  return std::min(count, arguments.size());
}

std::string approvable_prefix(const Exec& exec) {
  const Tool& tool = *exec.tool;
  const Args arguments = exec.arguments;
  if (!exec.honest || exec.carrier || !exec.changed_variables.empty() || needs_exact_rule(exec.name) ||
      tool.is(ToolEntry::removes | ToolEntry::runs_anything | ToolEntry::reads_code) ||
      choice_of(exec).has_unseen_code) {
    return "";
  }
  size_t count = telling_arguments(exec.name, arguments);
  const size_t depth =
      arguments.empty() ? 0 : std::min(subcommand_depth(exec.name, arguments[0]), arguments.size());
  while (count < depth && is_lower_case_word(arguments[count]) && !exec.finder.real_path(arguments[count]))
    ++count;
  // A flag before the subcommand, or one that names a program, changes what the rest means.
  const auto is_flag = [](const std::string& word) { return word.starts_with('-') && word != "-m"; };
  const bool hides_subcommand = count == 0 && tool.is(ToolEntry::subcommands | ToolEntry::interpreter);
  if (hides_subcommand || std::ranges::any_of(arguments.first(count), is_flag)) return "";
  if (shell_line(arguments.first(count)).size() > max_prefix_length) return "";
  return exec.target({}, count) + " *";
}

}  // namespace execgate
