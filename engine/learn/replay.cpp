#include "engine/learn/replay.hpp"

#include "engine/commands/pattern.hpp"
#include "engine/learn/target_line.hpp"

namespace execgate {

Command Replay::command_of(const Recorded& recorded, ProgramFinder& finder) const {
  const TargetLine line = TargetLine::parse(recorded.target);
  const std::string exe(recorded.exe);
  Command command{finder.inspect(exe).value_or(Program{}), recorded.argv, environment_,
                  std::string(recorded.cwd)};
  for (const std::string& entry : line.variables) {
    command.environment.set(Environment::name_of(entry), Environment::value_of(entry));
  }
  Program& program = command.program;
  program.real_path = exe;
  program.genuine = line.is_genuine();
  // An agent's shim is gone with its run, or lay in the sandbox's own home folder.
  if (program.shebang.empty() && any_glob_matches(agent_shims, exe)) program.shebang = {"/bin/sh"};
  program.path = line.started_as.starts_with('/') ? line.started_as : exe;
  if (program.genuine) program.path = std::string(folder_of(exe)) + "/" + line.program;
  return command;
}

std::optional<Ruling> Replay::judge(const Recorded& recorded, ProgramFinder& finder) {
  Command command = command_of(recorded, finder);
  const auto own = processes_.find(recorded.process);
  command.same_process = own != processes_.end() && own->second.parent == recorded.parent;
  const int caller = command.same_process ? recorded.process : recorded.parent;
  const bool is_first = !processes_.contains(caller) && (recorded.was_root || processes_.empty());
  const Standing launch = launch_standing();
  const Standing* standing = is_first ? &launch : standing_of(caller);
  std::optional<Ruling> ruling;
  std::optional<Standing> next;
  if (standing != nullptr) {
    CommandRuling ruled = judge_.judge(command, *standing, finder);
    if (ruled.ruling.decision != Decision::deny) next = std::move(ruled.standing);
    ruling = std::move(ruled.ruling);
  }
  if (recorded.ran) processes_[recorded.process] = {recorded.parent, std::move(next)};
  return ruling;
}

const Standing* Replay::standing_of(int process) const {
  static const Standing unknown;
  const auto found = processes_.find(process);
  if (found == processes_.end()) return &unknown;
  return found->second.standing ? &*found->second.standing : nullptr;
}

}  // namespace execgate
