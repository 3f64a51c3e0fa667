#pragma once

#include "engine/commands/command_judge.hpp"
#include "launcher/decide/action.hpp"
#include "launcher/gates/exec/exec_check.hpp"

namespace execgate {

// An exec, with the engine's word on it.
struct JudgedExec {
  Action action;
  Ruling ruling;
  Lineage lineage;  // of the process once it runs
  ProgramFilePtr program;
  ExecImage image;
  Environment environment;
  std::optional<SecondOpen> second_open;
  bool is_destructive = false;  // see CommandContext::finds_destructive
};

// Gathers the facts of an exec and puts them to the engine, for every back end and for `check`.
class ExecJudge {
 public:
  ExecJudge(const Policy& policy, const CommandContext& context, ProgramInspector::IsWritable agent_may_write,
            const View& programs = View::own());

  // An error with a code is the exec's own failure, as the kernel would report it.
  Result<JudgedExec> judge(const Target& target, const LineagePtr& caller, const ExecFile& file,
                           ExecArguments arguments);

  void replace_policy(const Policy& policy) {
    engine_.replace_policy(policy);
    inspector_.index_more(engine_.watched_programs(), engine_.allowed_programs());
  }
  // Files for which this holds cannot be run, as they cannot be read.
  void hide(std::function<bool(const std::string& real_path)> is_hidden) {
    is_hidden_ = std::move(is_hidden);
  }
  // An allowed exec that is destructive waits until this has called `then`, and is refused on an error.
  std::function<void(const std::string& command, std::function<void(const Result<>&)> then)>
      before_destructive;
  // Runs before any allowed exec goes on.
  std::function<void(const Words& argv)> before_start = [](const Words&) {};
  bool could_refuse() const { return engine_.could_refuse(); }
  const ProgramIndex& index() const { return inspector_.index(); }

 private:
  std::optional<SecondOpen> second_open_of(const CommandFiles& files, const ExecImage& image);

  CommandJudge engine_;
  ProgramInspector inspector_;
  std::function<bool(const std::string&)> is_hidden_;
};

}  // namespace execgate
