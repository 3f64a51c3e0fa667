#pragma once

#include "engine/base/policy.hpp"
#include "engine/commands/standing.hpp"
#include "engine/hosts/request_judge.hpp"

namespace execgate {

enum class Transport { tcp, udp };

constexpr bool is_docker_port(uint16_t port) {
  return port == 2375 || port == 2376;
}
Ruling container_daemon_ruling();

// Decides destinations under one policy.
class HostJudge {
 public:
  static Result<HostJudge> create(const Policy& policy);

  // A destination without a port is allowed if some port of it is.
  Ruling judge(const Destination& destination, const Standing& standing,
               Transport transport = Transport::tcp) const;
  // The same, as if there were no request rules.
  Ruling judge_by_host_rules(const Destination& destination, const Standing& standing,
                             Transport transport = Transport::tcp) const;
  const RequestJudge& requests() const { return requests_; }
  // Whether each request there goes to the judge. For a report-only rule that is so at the web's ports alone,
  // since other protocols would be refused.
  bool inspects(const Destination& destination) const;
  // The denyNetwork rule that matches, if one does.
  std::optional<Ruling> denial(const Destination& destination) const;
  // Why an allowed name may not lead to this address, if it may not.
  std::optional<Ruling> objection(const Destination& named, const Address& address, const Standing& standing,
                                  Transport transport = Transport::tcp) const;

  // Whether the name and all ordinary addresses are allowed on every port, so that nothing needs the name.
  bool is_open_to(const std::string& name) const;
  // Whether a name can be refused where its address is allowed.
  bool denies_names() const;
  // The judge of Policy::if_enforced, where there is one.
  const HostJudge* if_enforced() const { return if_enforced_.get(); }

 private:
  struct Listed {
    HostRule rule;
    Entry entry;
  };
  using List = std::vector<Listed>;
  static Result<List> parse_list(const std::vector<Entry>& entries);
  std::optional<Ruling> allowance(const Destination& destination, const Standing& standing,
                                  Transport transport, bool by_address_only) const;

  Setting posture_{Decision::deny};
  bool approvals_open_hosts_ = true;
  std::shared_ptr<const HostJudge> if_enforced_;
  List allow_, deny_, udp_;
  RequestJudge requests_;
};

}  // namespace execgate
