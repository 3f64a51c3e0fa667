#pragma once

#include "engine/hosts/host_rule.hpp"
#include "launcher/relay/program/tls_stream.hpp"

namespace execgate::relay {

// The run's certificate authority, whose key exists only in this object, and the TLS sessions on both sides
// of the relay. For one thread at a time.
class Authority {
 public:
  static Result<std::unique_ptr<Authority>> create();
  virtual ~Authority() = default;

  // As PEM.
  virtual const std::string& certificate() const = 0;
  // The PEM certificates that servers are verified against; parsed at the first connection.
  // With hosts, they are further ones for those.
  virtual void trust(std::string certificates, std::vector<HostRule> only_for) = 0;

  // Towards the sandbox, as `host`.
  virtual Result<TlsStream> accept(const Destination& host, int socket, std::string already_read) = 0;
  // Towards the real `host`. The handshake fails unless it proves to be that.
  virtual Result<TlsStream> connect(const Destination& host, int socket) = 0;
};

}  // namespace execgate::relay
