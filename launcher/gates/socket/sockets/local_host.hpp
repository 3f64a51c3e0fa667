#pragma once

#include <unordered_set>

#include "engine/base/ruling.hpp"
#include "launcher/gates/gate_services.hpp"
#include "launcher/gates/socket/sockets/socket_diag.hpp"

namespace execgate {

using ListedSockets = std::vector<ListedSocket>;

// This host's addresses, and who listens on them.
class LocalHost {
 public:
  explicit LocalHost(const GateServices& services) : services_(services) {}
  virtual ~LocalHost() = default;

  // Notes a socket as the sandbox's own.
  Result<> claim(int fd);
  // Whether there is a socket, and all are the sandbox's: a port or name can be shared with an outsider.
  virtual bool are_own(const ListedSockets& sockets) const;

  bool has_address(const Address& address);
  bool has_ipv4();
  // Every listener that a connection to the endpoint could reach; none where it is not on this host.
  Result<ListedSockets> listeners_at(const Endpoint& endpoint);
  // What no rule opens: a container daemon's port, and the listeners of another run.
  std::optional<Ruling> objection(const Endpoint& endpoint, const ListedSockets& listeners);

  SocketDiag& diag() { return diag_; }

 private:
  virtual Result<ListedSockets> tcp_listeners(int family, uint16_t port);
  const std::vector<Address>& addresses();
  bool is_in_another_run(const ListedSocket& listener);
  Result<> forget_closed();

  GateServices services_;
  SocketDiag diag_;
  std::unordered_set<uint64_t> own_cookies_;
  size_t forget_at_ = 4096;
  std::unordered_map<uint64_t, bool> in_another_run_;
  std::vector<Address> addresses_;
  bool addresses_known_ = false;
  EventLoop::Clock::time_point addresses_expire_;
};

}  // namespace execgate
