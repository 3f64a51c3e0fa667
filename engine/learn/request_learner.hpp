#pragma once

#include <set>

#include "engine/base/policy.hpp"

namespace execgate {

// Makes a policy allow what its users' request rules would ask about or leave unlisted.
void lift_request_questions(Policy& policy, bool network_is_denied);

// Collects the requests that one run needed at the hosts that `base` has allow or ask rules for.
class RequestLearner {
 public:
  explicit RequestLearner(const Policy& base);
  // A request that this rule of the lifted policy allowed.
  void add(std::string_view target, std::string_view rule);
  std::vector<Entry> rules() const;

 private:
  std::vector<Entry> allows_;
  std::set<std::string, std::less<>> listed_, lifted_, used_;
  std::map<std::string, std::set<std::string>> by_folder_;
};

}  // namespace execgate
