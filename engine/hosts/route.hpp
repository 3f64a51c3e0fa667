#pragma once

#include "engine/hosts/connection_judge.hpp"
#include "engine/hosts/proxy_settings.hpp"

namespace execgate {

constexpr uint16_t dns_port = 53;

// What is known of the address and port that a client connects or sends to.
struct EndpointFacts {
  enum class Listener { none, own, other_program, other_run };

  Endpoint endpoint{};
  std::string placeholder_for{};  // the name that the address stands for
  Words listed_names{};           // in /etc/hosts
  std::string last_lookup{};      // the name that last resolved to it
  bool is_this_host = false;
  bool is_gateway = false;  // seen from a container, that is the host
  bool has_credential = false;
  Listener listener = Listener::none;  // on the host
  bool from_own_network = false;       // the client is in the private view
};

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

Route route_connection(const ConnectionJudge& judge, const ProxySettings& proxies, const EndpointFacts& facts,
                       const Standing& standing);

// Why a name that is allowed may not lead to this endpoint, if it may not.
std::optional<Ruling> judge_resolved(const ConnectionJudge& judge, const Destination& named,
                                     const EndpointFacts& facts, const Standing& standing);

std::pair<Destination, Ruling> judge_datagram(const ConnectionJudge& judge, const EndpointFacts& facts,
                                              const Standing& standing);

// Whether a server in the sandbox answers other hosts on this port.
Ruling judge_listen(const Policy& policy, uint16_t port, bool in_container);

}  // namespace execgate
