#pragma once

#include <memory>

#include "engine/base/text.hpp"

namespace execgate {

struct Agent;
struct Grant;
struct Origin;
struct Plumbing;
struct Shim;

// What a process carries from its last exec and hands to its forks. As constructed, it gives nothing.
struct Standing {
  enum class Role {
    tool,
    launch,    // execgate's own child, about to start the root command
    launcher,  // a root command that only carries the agent
    agent,
    helper,  // a shell or a command of the agent's housekeeping
  };

  Words network{};         // host rules opened by allow rules' `network`
  Words approved_hosts{};  // hosts, as host rules, in the arguments of an approved command
  bool named = false;      // an allow rule or an approval named this very command, so it may trace

  Role role = Role::tool;
  std::shared_ptr<const Grant> grant{};
  std::shared_ptr<const Origin> origin{};
  std::shared_ptr<const Agent> agent{};  // the nearest one at or above it
  std::shared_ptr<const Shim> shim{};
  std::shared_ptr<const Plumbing> plumbing{};
  // Code-loading variables that an allowed command set for its children itself.
  std::shared_ptr<const Words> accepted_variables{};
  // The variables that the agent, or an unknown one as the root command, gave to the command above it.
  std::shared_ptr<const Words> given_variables{};
  bool is_root = false;             // it is the root command, or what that command went on to be
  bool is_origin_itself = false;    // it runs the origin's program, or a helper of that program
  bool awaits_interpreter = false;  // it is the `env` of a genuine script
  bool is_login_shell = false;
  std::shared_ptr<const Standing> if_enforced{};  // its standing under Policy::if_enforced

  const Standing& under_report() const { return if_enforced ? *if_enforced : *this; }
};

// The standing of execgate's own child, before it starts the root command.
Standing launch_standing();

// Whether `holder` has all that `other` has, so that taking control of `other` gains it nothing.
bool includes(const Standing& holder, const Standing& other);

}  // namespace execgate
