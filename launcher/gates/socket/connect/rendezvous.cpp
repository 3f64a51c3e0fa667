#include "launcher/gates/socket/connect/rendezvous.hpp"

#include <netinet/in.h>
#include <netinet/ip.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// Spread over 127.198.0.0/16, so that closed connections in TIME_WAIT never use up the ports.
Address next_meeting_address() {
  static uint16_t count = 0;
  return Address::from_v4(0x7fc60000U | ++count);
}

Result<Fd> open_shared_port(const Endpoint& place, const SocketOpener& open) {
  const auto address = SocketAddress::of(place);
  Fd socket = TRY(open(address.family()));
  // The sandbox can then still serve that port.
  if (place.port != 0) TRY(set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1));
  if (place.port != 0) TRY(set_option(socket.get(), SOL_SOCKET, SO_REUSEPORT, 1));
  TRY(checked(bind(socket.get(), address.get(), address.size), "bind"));
  // Set after a bind to port 0, which could otherwise pick a port that is being shared already.
  if (place.port == 0) TRY(set_option(socket.get(), SOL_SOCKET, SO_REUSEPORT, 1));
  return socket;
}

bool can_use_ipv4(int client, const SocketAddress& own) {
  if (own.family() == AF_INET || set_option(client, IPPROTO_IPV6, IPV6_V6ONLY, 0)) return true;
  return own.endpoint().value_or(Endpoint{}).address.is_v4();
}

class SimultaneousOpen : public Rendezvous {
 public:
  SimultaneousOpen(Fd decoy, const Endpoint& place, SocketOpener open)
      : decoy_(std::move(decoy)), place_(place), open_(std::move(open)) {}
  Result<Fd> complete(int client) override;

 private:
  Fd decoy_;
  Endpoint place_;
  SocketOpener open_;
};

Result<RendezvousPtr> call_decoy(int client, Fd decoy, const SocketOpener& open) {
  constexpr int highest_ttl = 255;
  const Endpoint place = SocketAddress::of_socket(decoy.get()).endpoint().value_or(Endpoint{});
  const bool v4 = place.address.is_v4();
  TRY(set_option(decoy.get(), v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MINTTL : IPV6_MINHOPCOUNT,
                 highest_ttl));
  // Where the client's packets start at the highest, the listener would take them.
  TRY(set_option(client, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TTL : IPV6_UNICAST_HOPS, IPDEFTTL));
  TRY(checked(listen(decoy.get(), 1), "listen"));
  const int error =
      start_connect(client, SocketAddress::of(place, SocketAddress::of_socket(client).family()));
  if (error != EINPROGRESS) return system_failure("connect", error == 0 ? EISCONN : error);
  return std::make_unique<SimultaneousOpen>(std::move(decoy), place, open);
}

}  // namespace

Result<RendezvousPtr> begin_simultaneous_open(int client, const Endpoint& /*destination*/) {
  const SocketOpener open = [](int family) { return open_socket(family, SOCK_STREAM); };
  const bool v4 = can_use_ipv4(client, SocketAddress::of_socket(client));
  return call_decoy(
      client, TRY(open_shared_port({v4 ? next_meeting_address() : Address::loopback(false), 0}, open)), open);
}

Result<RendezvousPtr> begin_simultaneous_open_at(int client, const Endpoint& destination,
                                                 const SocketOpener& open) {
  // A socket of the sandbox may have that port, and a link-local address would need an interface.
  auto decoy = open_shared_port(destination, open);
  if (!decoy) decoy = open_shared_port({destination.address, 0}, open);
  if (!decoy) decoy = open_shared_port({Address::loopback(destination.address.is_v4()), 0}, open);
  return call_decoy(client, TRY(std::move(decoy)), open);
}

Result<Fd> SimultaneousOpen::complete(int client) {
  // A client that gave up has left its port to whoever else may listen there.
  const auto is_still_calling = [&] { return SocketAddress::of_peer(client).endpoint() == place_; };
  const auto address = SocketAddress::of(SocketAddress::of_socket(client).endpoint().value_or(Endpoint{}));
  Fd socket = TRY(open_shared_port(place_, open_));
  if (!is_still_calling()) return system_failure("connect", ECONNABORTED);
  if (connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS) {
    return system_failure("connect");
  }
  if (!is_still_calling()) return system_failure("connect", ECONNABORTED);
  return socket;
}

}  // namespace execgate
