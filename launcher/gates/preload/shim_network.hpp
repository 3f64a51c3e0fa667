#pragma once

#include "launcher/gates/preload/shim_server.hpp"
#include "launcher/gates/socket/network_gate.hpp"

namespace execgate {

// Serves the shim's connects, datagrams and look-ups with the parts of the network gate.
// Takes a company proxy out of `environment`.
Result<std::unique_ptr<NetworkGate>> shim_network(ShimServer& server, const NetworkSetup& setup);

}  // namespace execgate
