#pragma once

#include "launcher/gates/socket/network_gate.hpp"

namespace execgate {

// Sets up the private view's network, and serves the few socket calls that are held there.
Result<std::unique_ptr<NetworkGate>> private_network_gate(const NetworkSetup& setup, Namespaces& namespaces);

}  // namespace execgate
