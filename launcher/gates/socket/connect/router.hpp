#pragma once

#include "launcher/gates/socket/names/name_service.hpp"

namespace execgate {

// Gathers the facts of a TCP connect for the engine's decisions.
class Router {
 public:
  Router(HostArbiter& hosts, LocalHost& local, NameService& names, const ProxySettings& proxies,
         RelayClient& relay)
      : hosts_(hosts), local_(local), names_(names), proxies_(proxies), relay_(relay) {}

  Result<Route> route(const Endpoint& endpoint, const Caller& caller, bool from_own_network);
  // Leaves the addresses that the route may lead to. Where that is none of them, says why.
  Result<std::optional<Ruling>> keep_allowed(const Route& route, const Caller& caller,
                                             std::vector<Address>& addresses);
  Result<bool> leads_inside(const Endpoint& endpoint);
  void note_proxy_took(const Destination& destination);
  bool proxy_took(const Destination& destination) const {
    return taken_by_proxy_.contains(destination.text());
  }
  // All but the sockets. `addresses` are those that were dialled.
  RelayJob relay_job(const Route& route, const Caller& caller, const std::vector<Address>& addresses);

 private:
  Result<EndpointFacts> facts_of(const Endpoint& endpoint);

  HostArbiter& hosts_;
  LocalHost& local_;
  NameService& names_;
  const ProxySettings& proxies_;
  RelayClient& relay_;
  std::set<std::string> taken_by_proxy_;
};

}  // namespace execgate
