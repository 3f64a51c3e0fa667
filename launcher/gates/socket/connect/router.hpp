#pragma once

#include "launcher/gates/socket/names/name_service.hpp"
#include "launcher/relay/relay.hpp"

namespace execgate {

// How a TCP connect is judged, and which way it then takes.
struct Route {
  enum class Way { direct, relayed, dns, closed_port };
  Way way = Way::direct;
  // As it is judged and shown. Where the client gave a real address, that is kept beside any name.
  Destination destination{};
  std::optional<Ruling> ruling{};  // none where the connection stays inside the sandbox
  bool needs_lookup = false;
  bool by_name = false;  // the name is what allows it
  const Proxy* proxy = nullptr;
};

class Router {
 public:
  Router(EventLoop& loop, HostArbiter& hosts, LocalHost& local, NameService& names,
         const ProxySettings& proxies, const Credentials& credentials)
      : loop_(loop),
        hosts_(hosts),
        local_(local),
        names_(names),
        proxies_(proxies),
        credentials_(credentials) {}

  // Fills in `caller` where the route needs one.
  Result<Route> route(const Endpoint& endpoint, const Target& target, Caller& caller);
  // Leaves the addresses that the route may lead to. Where that is none of them, says why.
  Result<std::optional<Ruling>> sift(const Route& route, const Caller& caller,
                                     std::vector<Address>& addresses);
  Result<bool> leads_inside(const Endpoint& endpoint);
  void note_proxy_took(const Destination& destination);
  bool proxy_took(const Destination& destination) const {
    return taken_by_proxy_.contains(destination.text());
  }
  // All but the sockets. `addresses` are those that were dialled.
  RelayJob relay_job(const Route& route, const Caller& caller, const std::vector<Address>& addresses);

 private:
  Route route_address(const Endpoint& endpoint, const Standing& standing);

  EventLoop& loop_;
  HostArbiter& hosts_;
  LocalHost& local_;
  NameService& names_;
  const ProxySettings& proxies_;
  const Credentials& credentials_;
  std::set<std::string> taken_by_proxy_;
};

}  // namespace execgate
