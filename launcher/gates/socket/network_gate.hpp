#pragma once

#include "launcher/gates/socket/connect/unix_access.hpp"
#include "launcher/relay/relay_client.hpp"
#include "launcher/sandbox/namespaces.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// All of it outlives the gate.
struct NetworkSetup {
  GateServices services;
  PolicyInForce& policy;
  const SandboxDescription& sandbox;
  RelayClient& relay;
  Namespaces* namespaces = nullptr;  // of the private view

  UnixAccess::Rules socket_rules() const {
    return {[&policy = policy]() -> const Policy& { return *policy; },
            [&sandbox = sandbox](const std::string& path) { return sandbox.may_write_on_host(path); }};
  }
};

// Governs the sandbox's sockets.
class NetworkGate {
 public:
  // For the seccomp back end.
  static Result<std::unique_ptr<NetworkGate>> create(const NetworkSetup& setup);
  // Runs once every process in the sandbox has ended.
  virtual ~NetworkGate() = default;
};

}  // namespace execgate
