#pragma once

#include <memory>

#include "engine/base/policy.hpp"
#include "engine/commands/command.hpp"
#include "engine/commands/standing.hpp"
#include "engine/data/agent_service.hpp"
#include "engine/data/profile.hpp"

namespace execgate {

struct CommandRuling {
  Ruling ruling;
  // The shell-quoted line that questions, refusals and the audit show, and that approvals are kept under.
  // It spells out a program that is not genuine, and changed code-loading variables.
  std::string target;
  Standing standing;  // of the process once the command runs, by allow or by approval
  bool is_destructive = false;
  bool is_shim = false;  // an agent's, before the program that the model asked for
  // For a question:
  bool has_unseen_code = false;  // the line does not show what it will run
  Words variables{};     // what the caller set for it, beyond those in the target; values may be secret
  std::string prefix{};  // what may be approved in its place; often empty
};

// Where and how the root command starts.
struct CommandContext {
  const Profile& profile;
  Environment environment;
  std::string workspace;
  std::vector<AgentService> services{};
  // Whether rulings say if a command can lose work in the workspace, whatever the policy makes of it.
  bool finds_destructive = false;
};

// Decides commands under one policy, which must last until it is replaced.
class CommandJudge {
 public:
  CommandJudge(const Policy& policy, CommandContext context);
  ~CommandJudge();

  // Standings that were given before stay good.
  void replace_policy(const Policy& policy);

  CommandRuling judge(const Command& command, const Standing& caller, ProgramFinder& finder) const;

  // Names and absolute paths of the programs that must be recognised under any other name.
  Words watched_programs() const;
  // Names of the programs that allow rules name.
  Words allowed_programs() const;
  bool could_refuse() const;

 private:
  struct Rules;
  std::unique_ptr<Rules> rules_;
};

}  // namespace execgate
