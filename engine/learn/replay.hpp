#pragma once

#include <unordered_map>

#include "engine/commands/command_judge.hpp"

namespace execgate {

// Judges the commands of a recorded run again, each with the standing that it would have had.
class Replay {
 public:
  struct Recorded {
    int process;
    int parent;
    bool was_root;
    bool ran;
    std::string_view target;
    const Words& argv;
    std::string_view exe;
    std::string_view cwd;
  };

  Replay(const Policy& policy, const CommandContext& context)
      : judge_(policy, context), environment_(context.environment) {}

  // Nothing where a command above it would now be denied. A question counts as approved.
  std::optional<Ruling> judge(const Recorded& recorded, ProgramFinder& finder);
  // Null where the command of that process would now be denied, or never reached.
  const Standing* standing_of(int process) const;

 private:
  Command command_of(const Recorded& recorded, ProgramFinder& finder) const;

  struct Process {
    int parent;
    std::optional<Standing> standing;
  };
  CommandJudge judge_;
  Environment environment_;
  std::unordered_map<int, Process> processes_;
};

}  // namespace execgate
