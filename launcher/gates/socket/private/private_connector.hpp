#pragma once

#include "launcher/gates/socket/connect/tcp_attempt.hpp"
#include "launcher/gates/socket/connect/unix_access.hpp"
#include "launcher/gates/socket/private/engine_connector.hpp"
#include "launcher/gates/socket/private/peer_credentials.hpp"
#include "launcher/gates/socket/private/port_publisher.hpp"
#include "launcher/gates/socket/private/udp_forwarder.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

// Carries out connect() in the private view, on the caller's own socket and a copy of the address.
class PrivateConnector {
 public:
  PrivateConnector(NetworkCore& core, OwnNetwork& network, UnixAccess& unix_access, PortPublisher& ports,
                   UdpForwarder& udp, PeerCredentials& credentials)
      : core_(core),
        network_(network),
        unix_access_(unix_access),
        ports_(ports),
        udp_(udp),
        credentials_(credentials),
        retries_(core.loop) {}

  Result<> connect(const SocketCall& call);
  EngineConnector& engine() { return engine_; }

 private:
  Result<> connect_tcp(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address);
  Result<> connect_unix(const SocketCall& call, const HeldPtr& socket, const std::shared_ptr<UnixPeer>& peer);

  NetworkCore& core_;
  OwnNetwork& network_;
  UnixAccess& unix_access_;
  PortPublisher& ports_;
  UdpForwarder& udp_;
  PeerCredentials& credentials_;
  Retries retries_;
  EngineConnector engine_{core_, network_};
  std::unordered_map<ino_t, std::shared_ptr<TcpAttempt>> attempts_;
};

}  // namespace execgate
