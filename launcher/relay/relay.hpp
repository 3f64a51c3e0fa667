#pragma once

#include "engine/hosts/host_rule.hpp"
#include "engine/http/request_reader.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

class Credentials;

// Both sockets are non-blocking. The functions run on the relay's thread.
struct RelayJob {
  Fd client;
  Fd upstream;
  Destination destination;
  bool needs_name = true;
  std::optional<ProxyForm> proxy{};
  HostCheck check_host{};
  // Is given the cause, and returns the refusal for the client.
  std::function<std::string(const std::string&)> on_refused{};
};

// Carries connections whose hosts must be checked, on a thread that starts with the first of them.
class NetworkRelay {
 public:
  explicit NetworkRelay(Credentials& credentials);
  // First lets what the sandbox has sent go out.
  ~NetworkRelay();

  Result<> carry(RelayJob job);

 private:
  struct Thread;
  Credentials& credentials_;
  std::unique_ptr<Thread> thread_;
};

}  // namespace execgate
