#pragma once

#include "engine/base/ruling.hpp"
#include "launcher/kernel/lineage.hpp"

namespace execgate {

// What a person needs to know of a command, beyond its line.
struct CommandDetails {
  Words variables{};  // that its caller set, as a shell would read them, and with secrets masked
  bool has_unseen_code = false;
  std::string prefix{};  // a pattern that may be approved in its place; often empty
};

// Something that a process in the sandbox wants to do.
struct Action {
  ActionKind kind;
  std::string target;  // a shell-quoted line, host:port, or an absolute path
  pid_t process;
  LineagePtr lineage;
  // Commands only.
  Words argv{};
  std::string exe{};
  std::string cwd{};
  CommandDetails details{};
  bool traced = false;     // could not be verified after the exec
  bool unguarded = false;  // the shim cannot see what it does
};

enum class Scope { once, run, always, prefix };

// Who answers a question.
struct Person {
  uid_t uid = 0;
  std::vector<gid_t> groups{};
};

// The final decision, once the audit log has it.
struct Verdict {
  bool allowed = false;
  Basis by = Basis::error;
  bool asked = false;
  Scope scope = Scope::once;        // of an approval
  std::string refusal{};            // for Call::refuse: "denied: TARGET (rule ...): REASON"
  std::optional<uid_t> approver{};  // who answered
};

}  // namespace execgate
