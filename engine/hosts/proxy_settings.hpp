#pragma once

#include "engine/base/environment.hpp"
#include "engine/hosts/host_rule.hpp"

namespace execgate {

struct Proxy {
  Destination server;
  bool tunnels = true;  // takes CONNECT; otherwise it takes plain HTTP requests
};

// The company proxies that the usual variables name.
class ProxySettings {
 public:
  static Result<ProxySettings> read(const Environment& environment);
  // Leaves the variables their servers alone. Returns the values of Proxy-Authorization for tunnels and for
  // plain requests; each is empty where there is no login.
  static std::pair<std::string, std::string> take_logins(Environment& environment);
  // Clients in the sandbox connect directly.
  static void remove_variables(Environment& environment);

  // Null for a destination that is reached directly.
  const Proxy* proxy_for(const Destination& destination) const;

 private:
  void add_exception(std::string_view text);

  std::optional<Proxy> secure_, plain_;
  std::vector<HostRule> exceptions_;
};

}  // namespace execgate
