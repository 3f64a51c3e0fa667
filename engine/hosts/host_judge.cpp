#include "engine/hosts/host_judge.hpp"

#include <algorithm>

namespace execgate {
namespace {

std::optional<Ruling> granted(const Words& rules, const Destination& destination, Basis by,
                              bool by_address_only) {
  for (const auto& text : rules) {
    const auto rule = HostRule::parse(text);
    if (!rule || (by_address_only && rule->kind != HostRule::Kind::range)) continue;
    if (rule->opens(destination)) return Ruling{Decision::allow, by, text};
  }
  return std::nullopt;
}

MissingRule rule_for(const Destination& destination, Transport transport) {
  return {transport == Transport::udp ? "allowUdp" : "allowNetwork",
          destination.is_this_host() ? Destination{"localhost", {}, destination.port}.text()
                                     : destination.text()};
}

}  // namespace

Ruling container_daemon_ruling() {
  return {.by = Basis::rule,
          .reason = "A container daemon gives control of the host, so no policy opens it."};
}

Result<HostJudge::List> HostJudge::parse_list(const std::vector<Entry>& entries) {
  List list;
  for (const auto& entry : entries) {
    auto rule = HostRule::parse(entry.text);
    if (!rule) return fail("host rule {}: {}", shell_quoted(entry.text), rule.error().message);
    list.push_back({std::move(*rule), entry});
  }
  return list;
}

Result<HostJudge> HostJudge::create(const Policy& policy) {
  HostJudge judge;
  judge.posture_ = policy.network;
  judge.allow_ = TRY(parse_list(policy.allow_network));
  judge.deny_ = TRY(parse_list(policy.deny_network));
  judge.udp_ = TRY(parse_list(policy.allow_udp));
  judge.requests_ = TRY(RequestJudge::create(policy));
  // Or users could answer a reserved question by approving a command that names the host.
  judge.approvals_open_hosts_ = policy.approver_groups.empty() || policy.network.layer != Layer::organisation;
  if (policy.if_enforced) judge.if_enforced_ = std::make_shared<HostJudge>(TRY(create(*policy.if_enforced)));
  return judge;
}

std::optional<Ruling> HostJudge::denial(const Destination& destination) const {
  for (const auto& [rule, entry] : deny_) {
    if (rule.matches(destination)) return Ruling{Decision::deny, Basis::rule, entry.text, entry.layer};
  }
  return std::nullopt;
}

std::optional<Ruling> HostJudge::allowance(const Destination& destination, const Standing& standing,
                                           Transport transport, bool by_address_only) const {
  for (const auto& [rule, entry] : transport == Transport::udp ? udp_ : allow_) {
    if ((by_address_only && rule.kind != HostRule::Kind::range) || !rule.opens(destination)) continue;
    const Basis by = entry.layer == Layer::profile ? Basis::profile : Basis::rule;
    return Ruling{Decision::allow, by, entry.text, entry.layer};
  }
  if (transport == Transport::udp) return std::nullopt;
  return granted(standing.network, destination, Basis::grant, by_address_only);
}

Ruling HostJudge::judge(const Destination& destination, const Standing& standing, Transport transport) const {
  Ruling ruling = judge_by_host_rules(destination, standing, transport);
  if (transport == Transport::udp && requests_.inspects(destination))
    return {.by = Basis::rule, .reason = "Requests to it are inspected, which UDP cannot be."};
  const bool is_unlisted = ruling.decision != Decision::allow && ruling.by == Basis::fallback;
  return is_unlisted && transport == Transport::tcp ? requests_.opening(destination).value_or(ruling)
                                                    : ruling;
}

Ruling HostJudge::judge_by_host_rules(const Destination& destination, const Standing& standing,
                                      Transport transport) const {
  if (auto denied = denial(destination)) return *denied;
  if (destination.is_this_host() && is_docker_port(destination.port)) return container_daemon_ruling();
  if (auto allowed = allowance(destination, standing, transport, false)) return *allowed;

  Ruling ruling{.decision = posture_.decision, .by = Basis::fallback, .layer = posture_.layer};
  if (transport == Transport::udp || destination.is_link_local() ||
      (destination.is_this_host() && ruling.decision == Decision::allow)) {
    ruling.decision = Decision::deny;
  }
  if (ruling.decision == Decision::ask && approvals_open_hosts_) {
    if (auto approved = granted(standing.approved_hosts, destination, Basis::grant, false)) return *approved;
  }
  if (transport == Transport::udp) ruling.reason = "UDP is off.";
  if (ruling.decision != Decision::allow) ruling.missing = rule_for(destination, transport);
  return ruling;
}

std::optional<Ruling> HostJudge::objection(const Destination& named, const Address& address,
                                           const Standing& standing, Transport transport) const {
  const auto resolved = Destination::of({address, named.port});
  if (auto denied = denial(resolved)) {
    denied->reason = fmt::format("It resolves to {}.", address.text());
    return denied;
  }
  if (address.is_loopback() && is_docker_port(named.port)) return container_daemon_ruling();
  const bool special = address.is_link_local() || (address.is_loopback() && !is_localhost(named.name));
  if (!special || allowance(resolved, standing, transport, true)) return std::nullopt;
  return Ruling{
      .by = Basis::fallback,
      .reason = fmt::format("It resolves to {}, which needs a rule that names that address.", address.text()),
      .missing = {rule_for(resolved, transport).key, resolved.text()}};
}

bool HostJudge::inspects(const Destination& destination) const {
  constexpr uint16_t http_port = 80, https_port = 443;
  const bool is_web = destination.port == http_port || destination.port == https_port;
  return requests_.inspects(destination) || (is_web && if_enforced_ && if_enforced_->inspects(destination));
}

bool HostJudge::is_open_to(const std::string& name) const {
  if (if_enforced_ && !if_enforced_->is_open_to(name)) return false;
  const auto opens_all = [](const Listed& listed) {
    return listed.rule.kind == HostRule::Kind::everything && listed.rule.port == 0;
  };
  const Destination destination{name};
  const auto mentions = [&](const Listed& listed) { return listed.rule.matches_host(destination); };
  return (posture_.decision == Decision::allow || std::ranges::any_of(allow_, opens_all)) &&
         !is_localhost(name) && !requests_.inspects(destination) && std::ranges::none_of(deny_, mentions) &&
         std::ranges::none_of(udp_, mentions);
}

bool HostJudge::denies_names() const {
  return requests_.has_rules() ||
         std::ranges::any_of(deny_, [](const Listed& listed) { return !listed.rule.name.empty(); });
}

}  // namespace execgate
