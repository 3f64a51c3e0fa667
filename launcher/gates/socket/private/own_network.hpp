#pragma once

#include "launcher/gates/socket/sockets/local_host.hpp"
#include "launcher/kernel/socket_address.hpp"
#include "launcher/sandbox/namespaces.hpp"

namespace execgate {

// The private view's network namespace. Its one interface is loopback, and every address is delivered there,
// so the supervisor can stand in for any host and no packet can leave.
class OwnNetwork {
 public:
  explicit OwnNetwork(Namespaces& namespaces) : namespaces_(namespaces) {}

  // Gives the interface the host's addresses too, so that programs see the network that they would see
  // outside.
  Result<> bring_up(const std::vector<Address>& host_addresses);
  bool has_ipv6() const { return has_ipv6_; }
  bool has_address(const Address& address) const;

  // Non-blocking. An IP socket can send from any address.
  Result<Fd> open_socket(int family, int type, int protocol = 0);
  bool contains(int socket) const;
  SocketDiag& diag() { return diag_; }
  pid_t init() const { return namespaces_.init(); }

 private:
  Namespaces& namespaces_;
  SocketDiag diag_{[this] { return open_socket(AF_NETLINK, SOCK_DGRAM, sock_diag_protocol); }};
  std::vector<Address> addresses_;
  uint64_t cookie_ = 0;
  bool has_ipv6_ = false;
};

}  // namespace execgate
