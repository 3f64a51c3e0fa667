#pragma once

#include <unordered_map>

#include "engine/base/policy.hpp"
#include "engine/hosts/request_rule.hpp"

namespace execgate {

// A list of request rules, indexed by host and by path segment, so that a look-up does not grow with it.
// Each look-up gives the first entry that fits, or null.
class RequestList {
 public:
  Result<> add(const Entry& entry);
  bool empty() const { return rules_.empty(); }

  // Port 0 means any.
  const Entry* naming(const Destination& host) const;
  // The same, without a wildcard in the host.
  const Entry* naming_exactly(const Destination& host) const;
  const Entry* surely_matching(const Request& request) const;
  const Entry* maybe_matching(const Request& request) const;
  const Entry* covering(const RequestRule& rule) const;

 private:
  using Indices = std::vector<size_t>;
  // The rules of one HOST.
  struct Site {
    HostRule host;
    size_t first;
    std::unordered_map<std::string, Indices> by_segment{};  // each rule under one of its own, or under ""
  };
  template <typename Visit>
  void visit_sites(std::string_view name, Visit visit) const;
  template <typename Fits>
  const Entry* find(std::string_view name, const RequestPath& path, Fits fits) const;
  const Entry* find_site(const Destination& host, bool exactly) const;
  const Entry* entry_at(size_t index) const {
    return index < rules_.size() ? &rules_[index].second : nullptr;
  }

  std::vector<std::pair<RequestRule, Entry>> rules_;
  std::unordered_map<std::string, std::vector<Site>> sites_;  // by the name in HOST, or under ""
};

}  // namespace execgate
