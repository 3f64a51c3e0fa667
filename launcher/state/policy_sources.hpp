#pragma once

#include "engine/policy/policy_file.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// A run's policy file as it was read, the one time.
struct PolicySnapshot {
  std::string path;       // absolute, with its links as given
  std::string real_path;  // empty for a pipe
  std::string text;
};

Result<PolicySnapshot> read_policy_file(const std::string& path);
// For a second look at a policy, in whose place an agent may have put something that never ends.
Result<std::string> read_regular_file(const std::string& path);

// Refuses files, and folders around them, that anyone but root can change.
Result<std::vector<PolicyFile>> read_organisation_layer();
// Changes whenever that layer may have. It costs one system call where there is none.
std::string organisation_stamp();

std::string machine_policy_path(const Places& places);
Result<std::optional<PolicyFile>> read_machine_layer(const Places& places);

}  // namespace execgate
