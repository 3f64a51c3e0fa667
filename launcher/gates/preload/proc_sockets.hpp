#pragma once

#include "launcher/gates/socket/connect/unix_access.hpp"

namespace execgate {

// `table` is tcp, tcp6, udp or udp6. A host without IPv6 has no table for it.
Result<ListedSockets> sockets_on_port(std::string_view table, uint16_t port);

// The shim sees no listen(), so a listener is the sandbox's own if a process of the sandbox has it open.
// gVisor has no sock_diag and an outer run refuses it; listeners are then found in /proc/net.
class ProcLocalHost : public LocalHost {
 public:
  explicit ProcLocalHost(const GateServices& services) : LocalHost(services), lineages_(services.lineages) {}

  bool are_own(const ListedSockets& sockets) const override;
  bool is_own_udp_port(const Endpoint& endpoint);

 private:
  Result<ListedSockets> tcp_listeners(int family, uint16_t port) override;

  struct Look {
    uint16_t port = 0;
    std::array<ListedSockets, 2> listeners{};  // IPv4, IPv6
    EventLoop::Clock::time_point expires{};
  };
  const Lineages& lineages_;
  bool has_diag_ = true;
  Look recent_;
  mutable std::unordered_map<ino_t, bool> is_own_;
};

class ProcUnixAccess : public UnixAccess {
 public:
  using UnixAccess::UnixAccess;

 private:
  Result<ListedSockets> sockets_at(std::string_view name, int file, int type) override;
};

}  // namespace execgate
