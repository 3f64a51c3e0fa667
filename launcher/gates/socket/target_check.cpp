#include "launcher/gates/socket/target_check.hpp"

#include "launcher/base/io.hpp"

namespace execgate {

Result<TargetCheck> TargetCheck::create(const SetupRequest& request) {
  const Policy& policy = request.loaded.policy;
  // Asked only about sockets, and where it is unknown, their links are not trusted.
  const auto agent_may_write = [&request](const std::string& path) {
    const auto may_write = writable_paths(request);
    return may_write ? (*may_write)(path) : read_link(path).has_value();
  };
  return TargetCheck({[&policy]() -> const Policy& { return policy; }, agent_may_write},
                     TRY(HostJudge::create(policy)), request.machine == Machine::container);
}

// What a client would connect to: an address, the name's addresses in /etc/hosts, or its placeholder.
std::vector<EndpointFacts> TargetCheck::endpoints_of(const Destination& destination) {
  const uint16_t port = destination.port;
  if (destination.name.empty())
    return {addresses_.describe({destination.address.as_destination(), port}, names_)};
  std::vector<EndpointFacts> endpoints;
  for (const Address& address : names_.listed_addresses(destination.name)) {
    endpoints.push_back(addresses_.describe({address, port}, names_));
    // The relay refuses a client that comes under one of the address's names and asks for another.
    endpoints.back().listed_names = {destination.name};
  }
  if (endpoints.empty()) endpoints.push_back({{{}, port}, destination.name});
  return endpoints;
}

Ruling TargetCheck::judge_host(const Destination& destination, const Standing& standing,
                               Transport transport) {
  if (destination.port == dns_port)
    return {.decision = Decision::allow,
            .by = Basis::fallback,
            .reason = "execgate answers DNS itself, and nothing reaches that host."};
  const ProxySettings no_proxies;
  std::vector<Ruling> rulings;
  for (const EndpointFacts& facts : endpoints_of(destination)) {
    rulings.push_back(transport == Transport::udp
                          ? judge_datagram(hosts_, facts, standing).second
                          : route_connection(hosts_, no_proxies, facts, standing).ruling.value_or(Ruling{}));
  }
  return std::ranges::min(rulings, {}, &Ruling::decision);
}

Result<Ruling> TargetCheck::judge_request(const std::string& target, const Standing& standing) const {
  const auto request = Request::parse(target);
  if (request) return hosts_.judge_request(*request, standing);
  if (request.error().code == EILSEQ) return ambiguous_request_ruling(request.error().message);
  return fail("{}: {}", shell_quoted(target), request.error().message);
}

Result<Ruling> TargetCheck::judge(const std::string& target, const Standing& standing) {
  constexpr uint16_t https_port = 443;
  std::string_view text = target;
  // A host may be called "udp" or "unix", but then only its port follows.
  const bool has_prefix = !Destination::parse(text);
  const auto remove_prefix = [&](std::string_view prefix) {
    const bool found = has_prefix && text.size() == target.size() && text.starts_with(prefix);
    if (found) text.remove_prefix(prefix.size());
    return found;
  };
  if (remove_prefix("socket:")) return Ruling{.by = Basis::rule};
  if (remove_prefix("unix:")) {
    const std::string place = real_path(std::string(text)).value_or(std::string(text));
    struct stat status{};
    stat(place.c_str(), &status);
    return UnixAccess::judge(rules_, place, status);
  }
  const bool is_query = remove_prefix("dns:");
  const bool is_listen = remove_prefix("listen:");
  const Transport transport = remove_prefix("udp:") ? Transport::udp : Transport::tcp;
  auto destination = Destination::parse(text);
  if (!destination) return fail("{}: {}", shell_quoted(target), destination.error().message);
  if (is_query) return hosts_.judge_query(destination->host(), standing);
  if (destination->port == 0) destination->port = https_port;
  if (is_listen) return judge_listen(rules_.policy(), destination->port, in_container_);
  return judge_host(*destination, standing, transport);
}

}  // namespace execgate
