#pragma once

#include "launcher/gates/socket/connect/unix_access.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// What a run would decide on a network target of the audit log: HOST:PORT, udp:HOST:PORT, dns:NAME,
// unix:PATH, listen:ADDRESS:PORT or socket:KIND. It connects to nothing, and does not look at who listens
// just now.
class TargetCheck {
 public:
  // The request must outlive it.
  static Result<TargetCheck> create(const SetupRequest& request);
  Result<Ruling> judge(const std::string& target, const Standing& standing = {});
  // METHOD HOST/PATH, or METHOD URL.
  Result<Ruling> judge_request(const std::string& target, const Standing& standing = {}) const;

 private:
  TargetCheck(UnixAccess::Rules rules, HostJudge hosts, bool in_container)
      : rules_(std::move(rules)), hosts_(std::move(hosts)), in_container_(in_container) {}
  std::vector<EndpointFacts> endpoints_of(const Destination& destination);
  Ruling judge_host(const Destination& destination, const Standing& standing, Transport transport);

  UnixAccess::Rules rules_;
  ConnectionJudge hosts_;
  bool in_container_;
  NameBook names_ = read_name_book();
  HostAddresses addresses_;
};

}  // namespace execgate
