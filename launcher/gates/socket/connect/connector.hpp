#pragma once

#include <deque>

#include "launcher/gates/socket/connect/tcp_attempt.hpp"
#include "launcher/gates/socket/connect/unix_access.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

// Carries out connect() for stream sockets, on the supervisor's copies of the socket and of the address.
class Connector {
 public:
  Connector(NetworkCore& core, HeldSockets& held, UnixAccess& unix_access)
      : core_(core), held_(held), unix_access_(unix_access), retries_(core.loop) {}

  Result<> connect(const SocketCall& call, ino_t inode);

 private:
  Result<> connect_held(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address,
                        bool waits);
  Result<> connect_tcp(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address,
                       bool waits);
  Result<> connect_unix(const SocketCall& call, const HeldPtr& socket, const std::shared_ptr<UnixPeer>& peer);
  Result<> connect_again(const SocketCall& call, ino_t inode, const SocketAddress& address);

  NetworkCore& core_;
  HeldSockets& held_;
  UnixAccess& unix_access_;
  Retries retries_;
  std::unordered_map<ino_t, std::shared_ptr<TcpAttempt>> attempts_;
  std::deque<ino_t> unreported_;  // the latest sockets whose connect returned before its outcome
};

}  // namespace execgate
