#include "launcher/gates/socket/host_arbiter.hpp"

namespace execgate {

Ruling HostArbiter::judge(const Destination& destination, const Standing& standing,
                          Transport transport) const {
  Ruling ruling = rules_.judge(destination, standing, transport);
  if (ruling.decision != Decision::ask) return ruling;
  const auto answer = answers_.find(destination.text());
  if (answer == answers_.end()) return ruling;
  if (answer->second) return {Decision::allow, Basis::approver};
  return {.by = Basis::approver, .reason = "It was rejected earlier in this run."};
}

std::pair<Destination, Ruling> HostArbiter::judge_address(const Endpoint& endpoint,
                                                          std::span<const std::string> names,
                                                          const Standing& standing,
                                                          Transport transport) const {
  auto destination = Destination::of(endpoint);
  Ruling best = judge(destination, standing, transport);
  if (endpoint.address.is_nearby() || rules_.denial(destination)) return {destination, best};
  const bool address_allowed = best.decision == Decision::allow;
  for (const auto& name : names) {
    Ruling ruling = judge({name, endpoint.address, endpoint.port}, standing, transport);
    if (address_allowed && ruling.by == Basis::fallback) continue;
    if (!destination.name.empty() && ruling.decision >= best.decision) continue;
    destination.name = name;
    best = std::move(ruling);
  }
  return {destination, best};
}

bool HostArbiter::may_resolve(const std::string& name, const Standing& standing) const {
  const Destination destination{name};
  return approved_names_.contains(name) || rules_.judge(destination, standing).decision == Decision::allow ||
         rules_.judge(destination, standing, Transport::udp).decision == Decision::allow;
}

Verdict HostArbiter::record(std::string target, const Caller& caller, const Ruling& ruling) {
  return services_.arbiter.record({ActionKind::network, std::move(target), caller.process, caller.lineage},
                                  ruling);
}

void HostArbiter::note_refusal(const Caller& caller, const Destination& destination, const Address& dialled) {
  last_refusal_ = {caller.process, destination.text(), dialled, EventLoop::Clock::now()};
}

bool HostArbiter::follows_a_refusal(const Caller& caller, const Destination& destination,
                                    const Address& dialled) const {
  return last_refusal_.process == caller.process && last_refusal_.dialled != dialled &&
         last_refusal_.destination == destination.text() &&
         EventLoop::Clock::now() - last_refusal_.time < std::chrono::seconds(2);
}

Subscription HostArbiter::ask(const Destination& destination, const Caller& caller, Ruling ruling,
                              Arbiter::OnVerdict on_verdict) {
  Action action{ActionKind::network, destination.text(), caller.process, caller.lineage};
  auto remember = [this, destination, on_verdict = std::move(on_verdict)](const Verdict& verdict) {
    if (verdict.by == Basis::approver) answers_[destination.text()] = verdict.allowed;
    if (verdict.allowed) approved_names_.insert(destination.name);
    on_verdict(verdict);
  };
  return services_.arbiter.settle(std::move(action), std::move(ruling), std::move(remember));
}

}  // namespace execgate
