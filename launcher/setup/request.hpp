#pragma once

#include "engine/files/path_rules.hpp"
#include "launcher/kernel/filter_variant.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// What the view is, where it is not the private one.
Machine shared_machine();

struct BoxSetup;

// All that a sandbox's description is made from.
struct SetupRequest {
  const RunOptions& options;
  const LoadedPolicy& loaded;
  const Places& places;
  Environment environment = own_environment();  // the user's; for a run, without its secrets
  Machine machine = shared_machine();
  Words protected_files{};  // this run's audit log and control socket
  // The host's sockets that the private view must not show.
  Result<Words> (*find_refused_sockets)(const Policy&, const PathRules&) = nullptr;
  const BoxSetup* box = nullptr;

  bool holds_calls() const { return options.backend == RunOptions::Backend::seccomp; }
};

}  // namespace execgate
