#pragma once

#include "engine/http/request_reader.hpp"
#include "launcher/relay/program/shared.hpp"

namespace execgate::relay {

// A connection of which nothing has gone upstream yet.
struct InterceptedConnection {
  Job job;
  Fd client, upstream;
  Destination host;
  Inspection inspection;
  bool is_tls;
  std::optional<ProxyForm> proxy;
  std::string client_bytes;  // already read
};

// Relays it as a Conversation. TLS is ended, and a verified one started upstream; only that carries secrets.
void intercept(Shared& shared, InterceptedConnection connection);

}  // namespace execgate::relay
