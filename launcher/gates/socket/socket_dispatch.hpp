#pragma once

#include "launcher/gates/socket/connect/connector.hpp"
#include "launcher/gates/socket/datagram/datagram_calls.hpp"

namespace execgate {

// Receives the shared view's socket calls. It lets the kernel run one only where no change of memory or
// descriptors could make it reach anything.
class SocketDispatch {
 public:
  SocketDispatch(NetworkCore& core, HeldSockets& held, Connector& connector, DatagramCalls& datagrams)
      : core_(core), held_(held), connector_(connector), datagrams_(datagrams) {}

  Result<> handle(const CallPtr& trapped);

 private:
  Result<> create(const SocketCall& call);
  Result<> bind(const SocketCall& call, const HeldPtr& socket);
  Result<> listen(const SocketCall& call, const HeldPtr& socket);
  Result<> listen_again(const SocketCall& call, ino_t inode);
  Result<> limit_peers(const SocketCall& call, int socket);

  NetworkCore& core_;
  HeldSockets& held_;
  Connector& connector_;
  DatagramCalls& datagrams_;
};

}  // namespace execgate
