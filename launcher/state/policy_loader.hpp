#pragma once

#include <memory>

#include "engine/base/policy.hpp"
#include "engine/data/profile.hpp"
#include "launcher/state/places.hpp"
#include "launcher/state/policy_sources.hpp"
#include "launcher/state/run_options.hpp"

namespace execgate {

struct LoadedPolicy {
  Policy policy;  // with the profile's model hosts, in the layer "profile"
  const Profile* profile = nullptr;
  std::string workspace;
  Words warnings;
  bool has_organisation_layer = false;
  std::vector<PolicySnapshot> run_files{};
  std::vector<PolicyFile> files{};   // in the order of Layer
  std::string organisation_stamp{};  // from before its files were read
};

struct ListedRule;

// `files` come in the order of Layer, and the flags are always among them.
Result<Policy> merge_files(std::span<const PolicyFile> files, const std::string& workspace,
                           const Places& places, std::vector<ListedRule>* listing = nullptr);

// Reads and merges every layer. The agent is --agent, or else detected from `root_command`.
// `listing`, if given, gets every rule, in force or not.
Result<LoadedPolicy> load_policy(const RunOptions& options, const Words& root_command, const Places& places,
                                 std::vector<ListedRule>* listing = nullptr);

// Lives as long as a run. Keeps a later start from accepting a policy that the agent loosened.
class PolicyTrust {
 public:
  using IsWritable = std::function<bool(const std::string& real_path)>;
  // An error, with the change, where one of the run's files got looser while an earlier run was live.
  static Result<std::unique_ptr<PolicyTrust>> begin_run(const LoadedPolicy& loaded, const Places& places,
                                                        const IsWritable& agent_may_write);
  // Runs once every process in the sandbox has ended.
  virtual ~PolicyTrust() = default;
};

}  // namespace execgate
