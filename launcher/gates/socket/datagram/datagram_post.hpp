#pragma once

#include "launcher/gates/socket/datagram/datagram_socket.hpp"
#include "launcher/gates/socket/network_core.hpp"

namespace execgate {

// Takes each datagram where it may go: to the DNS service, to another socket of the sandbox, or out.
class DatagramPost {
 public:
  DatagramPost(NetworkCore& core, HeldSockets& held) : core_(core), held_(held) {}

  // Gives a UDP socket its port, if it has none.
  Result<> ensure_port(const DatagramPtr& socket);
  void note_port(const DatagramPtr& socket);
  // What getsockname() says of a UDP socket that sends to `peer`.
  Endpoint source_towards(const DatagramSocket& socket, const Endpoint& peer);

  Result<SendOutcome> send_udp(const DatagramPtr& socket, const Datagram& datagram, const Caller& caller);
  // Returns 0 or an errno value.
  int send_unix(const DatagramSocket& socket, const UnixPeer& peer, std::string_view bytes);

 private:
  DatagramPtr own_socket_at(const Endpoint& endpoint);
  void answer_dns(const DatagramPtr& socket, const Datagram& datagram, const Caller& caller);
  Result<> send_out(const DatagramPtr& socket, const Endpoint& endpoint, const Datagram& datagram);

  NetworkCore& core_;
  HeldSockets& held_;
  std::multimap<uint16_t, std::weak_ptr<DatagramSocket>> ports_;
  size_t prune_at_ = 256;
};

}  // namespace execgate
