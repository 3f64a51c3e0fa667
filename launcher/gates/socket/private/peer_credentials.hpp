#pragma once

#include <deque>
#include <unordered_map>

#include "launcher/gates/gate_services.hpp"
#include "launcher/kernel/socket_address.hpp"

namespace execgate {

// A Unix server is told the pid of whoever called connect(). The client cannot make that call itself, since
// it could change the path after the check. So each connect is made by a child of the supervisor that lives
// only for that, and whose pid then stands for the client's when the server asks.
class PeerCredentials {
 public:
  explicit PeerCredentials(const Lineages& lineages) : lineages_(lineages) {}

  // As start_connect().
  Result<int> connect_for(const Target& client, int socket, const SocketAddress& address);
  // With the client's pid in the sandbox. Nothing where the kernel's own answer is right.
  std::optional<ucred> of_peer(int socket) const;

 private:
  const Lineages& lineages_;
  std::unordered_map<pid_t, pid_t> clients_;
  std::deque<pid_t> oldest_first_;
};

}  // namespace execgate
