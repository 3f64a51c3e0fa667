#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"

namespace execgate {

Environment own_environment();

// Where execgate keeps this user's things. All are absolute; only `state` is sure to exist.
struct Places {
  std::string home;
  std::string config;   // the machine policy
  std::string state;    // audit logs, approvals, secrets, trust: never the sandbox's to read or change
  std::string runtime;  // control sockets: the same
  std::string sandbox;  // what sandboxes keep between runs: caches and agents' state
  std::string unusable_state{};  // the usual state folder, where it exists but had to be passed over

  std::string audit() const { return state + "/audit"; }        // the default logs, TIME-PID.jsonl
  std::string engines() const { return sandbox + "/engines"; }  // images and volumes, named as the homes are

  static constexpr std::string_view organisation = "/etc/execgate";
  static Result<Places> find();
};

// Every folder where a run of this user could have its control socket.
Words runtime_folders();
// The same for root, who may answer any run: one started with --user in a container, above all.
Words runtime_folders_of_all_users();

// The real path of `--workspace`, or of the current folder where that is empty.
Result<std::string> find_workspace(const std::string& option);

}  // namespace execgate
