#pragma once

#include "launcher/relay/credentials.hpp"
#include "launcher/relay/relay.hpp"
#include "launcher/relay/resolver.hpp"

namespace execgate {

// The supervisor's way to the relay.
class RelayClient {
 public:
  RelayClient(EventLoop& loop, Credentials& credentials)
      : credentials_(credentials), relay_(credentials), resolver_(loop) {}

  // Whether connections to it must go through the relay. Port 0 means any.
  bool covers(const Destination& destination) const {
    return credentials_.covers(destination.host(), destination.port);
  }
  // A job without `check_host` is only spliced.
  Result<> carry(RelayJob job) { return relay_.carry(std::move(job)); }
  Resolver& resolver() { return resolver_; }

 private:
  Credentials& credentials_;
  NetworkRelay relay_;
  Resolver resolver_;
};

}  // namespace execgate
