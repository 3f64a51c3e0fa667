#pragma once

#include <unordered_set>

#include "launcher/gates/gate_services.hpp"
#include "launcher/gates/socket/sockets/host_addresses.hpp"
#include "launcher/gates/socket/sockets/socket_diag.hpp"

namespace execgate {

using ListedSockets = std::vector<ListedSocket>;

// Other runs refuse the listener for as long as the result is open.
Result<Fd> mark_as_sandboxed(int listener);

// This host's addresses, and who listens on them.
class LocalHost : public HostAddresses {
 public:
  explicit LocalHost(const GateServices& services) : services_(services) {}
  virtual ~LocalHost() = default;

  // Notes a socket as the sandbox's own.
  Result<> claim(int fd);
  // Whether there is a socket, and all are the sandbox's: a port or name can be shared with an outsider.
  virtual bool are_own(const ListedSockets& sockets) const;

  // Every listener that a connection to the endpoint could reach; none where it is not on this host.
  Result<ListedSockets> listeners_at(const Endpoint& endpoint);
  Result<EndpointFacts::Listener> who_listens_at(const Endpoint& endpoint);

  SocketDiag& diag() { return diag_; }

 private:
  virtual Result<ListedSockets> tcp_listeners(int family, uint16_t port);
  bool is_in_another_run(const ListedSocket& listener);
  Result<> forget_closed();

  GateServices services_;
  SocketDiag diag_;
  std::unordered_set<uint64_t> own_cookies_;
  size_t forget_at_ = 4096;
  std::unordered_map<uint64_t, bool> in_another_run_;
};

}  // namespace execgate
