#include "engine/commands/plumbing.hpp"

#include <algorithm>

#include "engine/commands/invocation.hpp"

namespace execgate {

std::shared_ptr<const Plumbing> plumbing_after(const Exec& exec) {
  if (!exec.genuine || !exec.changed_loader_variables().empty()) return nullptr;
  const auto& before = exec.caller.plumbing;
  if (before && exec.command.same_process && exec.runs_script(before->script)) return before;
  const auto sides = split(exec.tool->entry().plumbing, '>');
  if (sides.empty()) return nullptr;
  const auto operands = Invocation::respelled(*exec.tool, exec.arguments).operands;
  if (operands.empty() || operands[0].doubtful || !any_glob_matches(sides[0], operands[0].text))
    return nullptr;
  // Git gives a command line from an option or a variable to a shell. Other tools may start it directly.
  const Choice choice = program_choice(*exec.tool, exec.arguments);
  if (choice.launches || (exec.name != "git" && (choice.last_program_at || !exec.changed_variables.empty())))
    return nullptr;
  const Program& program = exec.command.program;
  return std::make_shared<Plumbing>(Plumbing{sides[1], program.shebang.empty() ? "" : program.real_path});
}

bool is_plumbing(const Exec& exec) {
  const Plumbing* plumbing = exec.caller.plumbing.get();
  if (plumbing == nullptr || !exec.genuine || exec.name != plumbing->program) return false;
  // What reaches other people is nobody's plumbing.
  const auto invocation = Invocation::parse(*exec.tool, exec.arguments);
  return std::ranges::none_of(invocation.leading(),
                              [](const Operand& operand) { return is_listed("push publish", operand.text); });
}

}  // namespace execgate
