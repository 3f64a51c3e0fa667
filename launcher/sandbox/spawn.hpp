#pragma once

#include <sys/resource.h>

#include <csignal>
#include <functional>

#include "engine/base/environment.hpp"
#include "launcher/base/fd.hpp"
#include "launcher/kernel/filter_variant.hpp"
#include "launcher/sandbox/namespaces.hpp"
#include "launcher/sandbox/privileges.hpp"

namespace execgate {

constexpr int exit_denied = 126;
constexpr int exit_not_found = 127;
constexpr const char* preload_remedy = "--backend preload works there, with weaker promises";

// What execgate changes about its own process, and the root command must not inherit.
struct InheritedState {
  sigset_t signal_mask;
  rlimit open_files;

  // Blocks every signal, lifts the limit on descriptors, and shuts other processes out of the supervisor.
  static Result<InheritedState> take_over();
};

using ExecFunction = int(const char* name, char* const* argv, char* const* envp);

struct SpawnPlan {
  const Words& command;
  const Environment& environment;
  const InheritedState& inherited;
  std::optional<FilterVariant> filter;  // none for the preload back end
  const Privileges& privileges;
  // Runs in the child before the filter is loaded: no allocation. Returns null, or what failed, with errno
  // set.
  std::function<const char*()> confine;
  ExecFunction* execute = ::execvpe;
  const Namespaces* namespaces = nullptr;  // none for the shared view
  std::string folder{};                    // in the private view, where it is not the current one
};

struct Spawned {
  pid_t process;
  Fd notifications;  // of the filter
};

// Forks the root command. Its exec is the first thing that the back end is asked about.
Result<Spawned> spawn(const SpawnPlan& plan);

}  // namespace execgate
