#pragma once

#include <set>

#include "launcher/gates/socket/network_core.hpp"
#include "launcher/gates/socket/private/own_network.hpp"
#include "launcher/gates/socket/sockets/held_sockets.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

// Carries out connect() and listen() for the container engine. Its own networks lead nowhere but through a
// process in the view's, whose connections are judged as any other's. So only Unix sockets need a verdict
// here. An engine that is kept apart shares none with the sandbox, which could send it a descriptor.
class EngineConnector {
 public:
  EngineConnector(NetworkCore& core, OwnNetwork& network)
      : core_(core), network_(network), retries_(core.loop) {}

  // Before the sandbox starts.
  Result<> learn_file_systems();
  // Whether the call is the engine's, on a socket of the view's network or of one that was made inside it.
  static bool serves(const SocketCall& call, int socket);
  // Not for an Internet socket of the view's network.
  Result<> connect(const SocketCall& call, const HeldPtr& socket, SocketAddress address);
  Result<> listen(const SocketCall& call, const HeldPtr& socket);

 private:
  enum class Place { host, view, data, engine };

  Result<> note_hosts_file_systems();
  Result<Place> place_of(const Fd& file, const Target& viewer);
  Result<> refuse(const SocketCall& call, const std::string& name, Place place);
  Result<> finish(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address,
                  const std::shared_ptr<Fd>& file);

  NetworkCore& core_;
  OwnNetwork& network_;
  Retries retries_;
  std::set<std::string> hosts_devices_, views_devices_;
  std::string data_device_, data_root_;  // of the engine's images and volumes
};

}  // namespace execgate
