#include "engine/hosts/connection_judge.hpp"

namespace execgate {
namespace {

// A question that a person has answered would have been asked either way.
void note_report(Ruling& ruling, const Ruling& if_enforced) {
  if (ruling.by != Basis::approver || if_enforced.decision == Decision::deny) ruling.note_report(if_enforced);
}

}  // namespace

std::string host_of_service(const std::string& name) {
  if (!name.starts_with('_')) return name;
  const std::string_view rest = std::string_view(name).substr(name.find('.') + 1);
  for (const std::string_view protocol : {"_tcp.", "_udp.", "_tls."}) {
    if (rest.starts_with(protocol)) return std::string(rest.substr(protocol.size()));
  }
  return name;
}

void ConnectionJudge::replace_rules(HostJudge rules) {
  rules_ = std::move(rules);
  const HostJudge* reported = rules_.if_enforced();
  if_enforced_ = reported != nullptr ? std::make_shared<ConnectionJudge>(*reported) : nullptr;
}

Ruling ConnectionJudge::judge(const Destination& destination, const Standing& standing,
                              Transport transport) const {
  Ruling ruling = with_answer(destination, rules_.judge(destination, standing, transport));
  if (if_enforced_) note_report(ruling, if_enforced_->judge(destination, standing.under_report(), transport));
  return ruling;
}

Ruling ConnectionJudge::judge_request(const Request& request, const Standing& standing) const {
  Ruling ruling = rules_.requests().judge(
      request, with_answer(request.host, rules_.judge_by_host_rules(request.host, standing)));
  // The policy may have changed since the connection was made.
  Ruling of_connection = judge(request.host, standing);
  if (of_connection.decision > ruling.decision) return of_connection;
  if (if_enforced_) note_report(ruling, if_enforced_->judge_request(request, standing.under_report()));
  return ruling;
}

Ruling ConnectionJudge::judge_ambiguous_request(const Destination& host, std::string_view cause,
                                                const Standing& standing) const {
  if (rules_.requests().inspects(host)) return ambiguous_request_ruling(cause);
  Ruling ruling = judge(host, standing);
  if (rules_.inspects(host)) ruling.note_report(ambiguous_request_ruling(cause));
  return ruling;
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
  auto judged = best_name_for(endpoint, names, standing, transport);
  if (if_enforced_)
    note_report(judged.second,
                if_enforced_->best_name_for(endpoint, names, standing.under_report(), transport).second);
  return judged;
}

std::pair<Destination, Ruling> ConnectionJudge::best_name_for(const Endpoint& endpoint,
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
  Ruling ruling = rules_.judge({name}, standing);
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

void ConnectionJudge::report_addresses(const Destination& named, std::span<const Address> addresses,
                                       const Standing& standing, Ruling& ruling) const {
  if (!if_enforced_ || ruling.would_be == Decision::deny) return;
  std::optional<Ruling> objection;
  for (const Address& address : addresses) {
    objection = if_enforced_->rules_.objection(named, address, standing.under_report());
    if (!objection) return;
  }
  if (objection) ruling.note_report(*objection);
}

void ConnectionJudge::note_verdict(const Destination& destination, bool allowed, Basis by) {
  if (by == Basis::approver) answers_[destination.text()] = allowed;
  if (allowed) approved_names_.insert(destination.name);
}

}  // namespace execgate
