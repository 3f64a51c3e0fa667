#pragma once

#include "launcher/gates/gate_services.hpp"
#include "launcher/relay/credentials.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// `check --host`. It also takes the other targets of the audit log: udp:HOST:PORT, dns:NAME, unix:PATH and
// socket:KIND.
Result<Ruling> check_host(const Policy& policy, const std::string& target);

// Governs the sandbox's sockets.
class NetworkGate {
 public:
  // Starts no thread: the root command is forked afterwards.
  static Result<std::unique_ptr<NetworkGate>> create(const GateServices& services, const Policy& policy,
                                                     const SandboxDescription& sandbox,
                                                     Credentials& credentials);
  // Runs once every process in the sandbox has ended.
  virtual ~NetworkGate() = default;
};

}  // namespace execgate
