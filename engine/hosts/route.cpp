#include "engine/hosts/route.hpp"

#include <algorithm>
#include <tuple>

namespace execgate {
namespace {

// What no rule opens: a container daemon's port, and the listeners of another run.
std::optional<Ruling> local_objection(const EndpointFacts& facts) {
  using enum EndpointFacts::Listener;
  if (facts.listener == own) return std::nullopt;
  if (is_docker_port(facts.endpoint.port) && (facts.is_this_host || facts.is_gateway))
    return container_daemon_ruling();
  if (facts.listener != other_run) return std::nullopt;
  return Ruling{.by = Basis::rule, .reason = "Another sandbox listens there, and no rule opens it."};
}

Route route_address(const ConnectionJudge& judge, const ProxySettings& proxies, const EndpointFacts& facts,
                    const Standing& standing) {
  const bool nearby = facts.endpoint.address.is_nearby();
  Route route;
  std::tie(route.destination, route.ruling) =
      judge.judge_address(facts.endpoint, facts.listed_names, standing, Transport::tcp);
  route.by_name = !route.destination.name.empty();
  if (!nearby && !route.by_name && route.ruling->decision == Decision::allow) {
    route.destination.name = facts.listed_names.empty() ? facts.last_lookup : facts.listed_names.front();
  }
  if (!nearby && !facts.is_this_host) route.proxy = proxies.proxy_for(route.destination);
  const auto is_inspected = [&](const std::string& name) {
    return judge.rules().inspects({name, facts.endpoint.address, facts.endpoint.port});
  };
  if (is_inspected("") || std::ranges::any_of(facts.listed_names, is_inspected))
    route.way = Route::Way::relayed;
  if (route.by_name || route.proxy != nullptr || (!nearby && judge.rules().denies_names()) ||
      facts.has_credential) {
    route.way = Route::Way::relayed;
  }
  return route;
}

}  // namespace

Route route_connection(const ConnectionJudge& judge, const ProxySettings& proxies, const EndpointFacts& facts,
                       const Standing& standing) {
  using enum EndpointFacts::Listener;
  if (facts.listener == own) return {.destination = Destination::of(facts.endpoint)};
  if (facts.endpoint.port == dns_port) return {Route::Way::dns};
  if (!facts.placeholder_for.empty()) {
    const Destination named{facts.placeholder_for, facts.endpoint.address, facts.endpoint.port};
    return {.way = Route::Way::relayed,
            .destination = named,
            .ruling = judge.judge(named, standing),
            .needs_lookup = true,
            .by_name = true,
            .proxy = proxies.proxy_for(named)};
  }
  Route route = route_address(judge, proxies, facts, standing);
  // Waiting for a server of one's own to come up is no offence, and worth no question. In a network of one's
  // own, another run's use of the port does not stand in its way.
  const bool unlisted = route.ruling->by == Basis::fallback && route.ruling->decision != Decision::allow;
  const bool port_is_free = facts.listener == none || (facts.listener == other_run && facts.from_own_network);
  if (unlisted && port_is_free && facts.is_this_host) route.way = Route::Way::closed_port;
  if (auto objection = local_objection(facts)) route.ruling = std::move(objection);
  return route;
}

std::optional<Ruling> judge_resolved(const ConnectionJudge& judge, const Destination& named,
                                     const EndpointFacts& facts, const Standing& standing) {
  auto objection = judge.rules().objection(named, facts.endpoint.address, standing);
  return objection ? objection : local_objection(facts);
}

std::pair<Destination, Ruling> judge_datagram(const ConnectionJudge& judge, const EndpointFacts& facts,
                                              const Standing& standing) {
  if (facts.placeholder_for.empty())
    return judge.judge_address(facts.endpoint, facts.listed_names, standing, Transport::udp);
  const Destination named{facts.placeholder_for, facts.endpoint.address, facts.endpoint.port};
  return {named, judge.judge(named, standing, Transport::udp)};
}

Ruling judge_listen(const Policy& policy, uint16_t port, bool in_container) {
  const auto entry = std::ranges::find(policy.allow_listen, std::to_string(port), &Entry::text);
  if (entry != policy.allow_listen.end()) {
    Ruling ruling{Decision::allow, Basis::rule, entry->text, entry->layer};
    if (policy.if_enforced) ruling.note_report(judge_listen(*policy.if_enforced, port, in_container));
    return ruling;
  }
  if (in_container)
    return {.decision = Decision::allow,
            .by = Basis::fallback,
            .reason = "Whoever starts a container decides which ports it publishes."};
  return {.by = Basis::fallback,
          .reason = "Only this host reaches it.",
          .missing = {"allowListen", std::to_string(port)}};
}

}  // namespace execgate
