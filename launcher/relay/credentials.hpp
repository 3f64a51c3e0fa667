#pragma once

#include "launcher/base/fd.hpp"
#include "launcher/state/policy_loader.hpp"

namespace boost::asio {
class io_context;
}

namespace execgate {

// A TLS connection that passed the relay's name check, before any of it has gone upstream.
struct InterceptedConnection {
  Fd client;
  Fd upstream;  // connected, through the company proxy if there is one
  std::string host;
  uint16_t port;
  std::string client_bytes;  // already read from the client
};

// The run's secrets, which never enter the sandbox.
class Credentials {
 public:
  // Takes secrets out of `environment` and puts placeholders and trust variables in. Files that the sandbox
  // must read go into `shared_folder`.
  static Result<std::unique_ptr<Credentials>> create(const RunOptions& options, const LoadedPolicy& loaded,
                                                     const Places& places, const std::string& shared_folder,
                                                     Environment& environment);
  virtual ~Credentials() = default;

  // Any thread. `host` is as Destination::host() gives it; port 0 means any. Such a connection must go
  // through the relay.
  virtual bool covers(std::string_view host, uint16_t port) const = 0;
  // The relay's thread. The context is stopped and destroyed before this object is.
  virtual void serve(boost::asio::io_context& context, InterceptedConnection connection) = 0;
};

}  // namespace execgate
