#include "engine/hosts/connection_judge.hpp"

namespace execgate {

std::string host_of_service(const std::string& name) {
  if (!name.starts_with('_')) return name;
  const std::string_view rest = std::string_view(name).substr(name.find('.') + 1);
  for (const std::string_view protocol : {"_tcp.", "_udp.", "_tls."}) {
    if (rest.starts_with(protocol)) return std::string(rest.substr(protocol.size()));
  }
  return name;
}

Ruling ConnectionJudge::judge(const Destination& destination, const Standing& standing,
                              Transport transport) const {
  return with_answer(destination, rules_.judge(destination, standing, transport));
}

Ruling ConnectionJudge::judge_request(const Request& request, const Standing& standing) const {
  Ruling ruling = rules_.requests().judge(
      request, with_answer(request.host, rules_.judge_by_host_rules(request.host, standing)));
  // The policy may have changed since the connection was made.
  Ruling of_connection = judge(request.host, standing);
  return of_connection.decision > ruling.decision ? of_connection : ruling;
}

Ruling ConnectionJudge::with_answer(const Destination& destination, Ruling ruling) const {
  if (ruling.decision != Decision::ask) return ruling;
  const auto answer = answers_.find(destination.text());
  if (answer == answers_.end()) return ruling;
  if (answer->second) return {Decision::allow, Basis::approver};
  return {.by = Basis::approver, .reason = "It was rejected earlier in this run."};
}

std::pair<Destination, Ruling> ConnectionJudge::judge_address(const Endpoint& endpoint,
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

Ruling ConnectionJudge::judge_name(const std::string& name, const Standing& standing) const {
  const Ruling ruling = rules_.judge({name}, standing);
  if (ruling.decision == Decision::allow || rules_.denial({name})) return ruling;
  if (approved_names_.contains(name)) return {Decision::allow, Basis::approver};
  const Ruling for_udp = rules_.judge({name}, standing, Transport::udp);
  return for_udp.decision == Decision::allow ? for_udp : ruling;
}

Ruling ConnectionJudge::judge_query(const std::string& name, const Standing& standing) const {
  const std::string host = host_of_service(name);
  if (auto denied = rules_.denial({name})) return *denied;
  if (auto denied = rules_.denial({host})) return *denied;
  Ruling ruling = judge_name(name, standing);
  if (ruling.decision != Decision::allow) ruling = judge_name(host, standing);
  if (ruling.decision == Decision::ask) ruling.decision = Decision::deny;
  return ruling;
}

void ConnectionJudge::note_verdict(const Destination& destination, bool allowed, Basis by) {
  if (by == Basis::approver) answers_[destination.text()] = allowed;
  if (allowed) approved_names_.insert(destination.name);
}

}  // namespace execgate
