#pragma once

#include "launcher/relay/relay_client.hpp"
#include "launcher/run/live_files.hpp"
#include "launcher/state/policy_in_force.hpp"

namespace execgate {

// Reads the organisation's and the machine's policies again during a run. The run's own files are read once.
class LivePolicy {
 public:
  using Adjust = std::function<Result<>(Policy&)>;

  // `adjust`, if there is one, is applied to each new policy.
  LivePolicy(PolicyInForce& policy, const SetupRequest& request, SandboxDescription& sandbox,
             const Namespaces* namespaces, const RelayClient& relay, Adjust adjust)
      : policy_(policy),
        request_(request),
        sandbox_(sandbox),
        files_(request, sandbox, namespaces),
        relay_(relay),
        adjust_(std::move(adjust)),
        organisation_stamp_(request.loaded.organisation_stamp) {}

  // Gives a line for each change that has not taken effect. After an error the policy stays as it was.
  Words reload();
  // Reloads if the organisation's files have changed.
  void follow_organisation();
  LiveFiles& files() { return files_; }

 private:
  Result<> replace_policy(bool with_machine_layer, Words& left);
  bool can_be_trusted(const std::string& path, Words& left);

  PolicyInForce& policy_;
  const SetupRequest& request_;
  SandboxDescription& sandbox_;
  LiveFiles files_;
  const RelayClient& relay_;
  Adjust adjust_;
  std::string organisation_stamp_;
  std::optional<std::vector<PolicyFile>> layers_;  // once they differ from those of the start
  std::vector<PathRules> earlier_files_;           // what the agent could write before a reload
};

}  // namespace execgate
