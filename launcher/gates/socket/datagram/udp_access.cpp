#include "launcher/gates/socket/datagram/udp_access.hpp"

namespace execgate {

bool UdpAccess::allows(const Endpoint& endpoint, const Caller& caller) {
  return judge_datagram(hosts_, local_.describe(endpoint, names_.book()), caller.standing())
             .second.decision == Decision::allow;
}

void UdpAccess::admit(const Endpoint& endpoint, const Caller& caller, const OnAdmitted& on_admitted) {
  const EndpointFacts facts = local_.describe(endpoint, names_.book());
  const auto judged = judge_datagram(hosts_, facts, caller.standing());
  const Destination& destination = judged.first;
  if (const SendOutcome outcome = record(destination, caller, judged.second); outcome.error != 0)
    return on_admitted(outcome, {});
  if (facts.placeholder_for.empty()) return on_admitted({}, {endpoint});
  names_.resolve(destination.name, [=, this](const Lookup& lookup) {
    std::vector<Endpoint> allowed;
    std::optional<Ruling> objection;
    for (const Address& address : lookup.addresses) {
      objection = hosts_.rules().objection(destination, address, caller.standing(), Transport::udp);
      if (!objection) allowed.push_back({address, destination.port});
    }
    if (!allowed.empty()) return on_admitted({}, allowed);
    on_admitted(objection ? record(destination, caller, *objection) : SendOutcome{EHOSTUNREACH}, {});
  });
}

// One line for each process and destination, not for each datagram.
SendOutcome UdpAccess::record(const Destination& destination, const Caller& caller, const Ruling& ruling) {
  constexpr size_t max_recorded = 4096;
  const auto target = "udp:" + destination.text();
  const std::tuple key(target, ruling.decision, caller.process);
  if (recorded_.contains(key)) return {ruling.decision == Decision::allow ? 0 : EPERM};
  const auto verdict = hosts_.record(target, caller, ruling);
  if (recorded_.size() >= max_recorded) recorded_.clear();
  if (verdict.by != Basis::error) recorded_.insert(key);
  return {verdict.allowed ? 0 : EPERM, verdict.refusal};
}

}  // namespace execgate
