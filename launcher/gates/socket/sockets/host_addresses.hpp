#pragma once

#include <chrono>

#include "engine/hosts/name_book.hpp"
#include "engine/hosts/route.hpp"

namespace execgate {

// The addresses of this host's interfaces, as they were at most a second ago.
class HostAddresses {
 public:
  const std::vector<Address>& addresses();
  bool has_address(const Address& address);
  bool has_ipv4();
  // False where the last listing failed.
  bool are_addresses_known() const { return known_; }

  // All but who listens there, and whether a credential goes there.
  EndpointFacts describe(const Endpoint& endpoint, NameBook& names);

 private:
  std::vector<Address> addresses_;
  bool known_ = false;
  std::chrono::steady_clock::time_point expires_;
};

// /etc/hosts.
NameBook read_name_book();

}  // namespace execgate
