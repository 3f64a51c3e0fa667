#pragma once

#include "engine/commands/exec.hpp"

namespace execgate {

// A process that starts commands of a known tool as part of its own work, as `git stash` starts `git reset`.
// Hooks, scripts and settings that name a command all go through another program, which ends this.
struct Plumbing {
  std::string_view program;
  std::string script;  // the process's own, which an interpreter has yet to take over
};

// For the process, once the exec runs. Null where all that it starts is a command in its own right.
std::shared_ptr<const Plumbing> plumbing_after(const Exec& exec);
bool is_plumbing(const Exec& exec);

}  // namespace execgate
