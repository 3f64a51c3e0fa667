#pragma once

#include "engine/base/result.hpp"
#include "engine/wire/address.hpp"
#include "engine/wire/host_name.hpp"
#include "engine/wire/url.hpp"

namespace execgate {

// `localhost`, the names below it, and `host.docker.internal`.
bool is_localhost(std::string_view name);

// Where a client wants to go: a name or an address, and a port.
struct Destination {
  std::string name{};  // canonical; empty where the client gave an address
  Address address{};
  uint16_t port = 0;  // 0 where none was given

  // HOST, HOST:PORT or [IPV6]:PORT.
  static Result<Destination> parse(std::string_view text);
  // Of an http or https URL, with the scheme's port where it gives none.
  static std::optional<Destination> of_url(const Url& url);
  static Destination of(const Endpoint& endpoint) { return {"", endpoint.address, endpoint.port}; }
  std::string host() const { return name.empty() ? address.text() : name; }
  std::string text() const;
  bool is_this_host() const { return name.empty() ? address.is_loopback() : is_localhost(name); }
  bool is_link_local() const { return name.empty() && address.is_link_local(); }
};

struct HostRule {
  enum class Kind { everything, localhost, name, labels_below, any_depth_below, range };
  Kind kind = Kind::everything;
  std::string name{};
  Address network{};
  unsigned prefix_bits = 0;
  uint16_t port = 0;    // 0 for any
  unsigned labels = 0;  // one for each star

  static Result<HostRule> parse(std::string_view text);
  bool matches_host(const Destination& destination) const;
  bool matches(const Destination& destination) const {
    return (port == 0 || port == destination.port) && matches_host(destination);
  }
  // As matches(), but wide rules such as ** and 0.0.0.0/0 stop short of this host and of link-local
  // addresses, and a destination without a port stands for some port.
  bool opens(const Destination& destination) const;
};

// An error says what is wrong with the rule, without repeating it.
Result<> check_host_rule(std::string_view text);

}  // namespace execgate
