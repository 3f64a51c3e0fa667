#include "engine/hosts/host_rule.hpp"

#include <algorithm>
#include <charconv>

#include "engine/base/text.hpp"

namespace execgate {
namespace {

std::optional<unsigned> number_up_to(std::string_view text, unsigned max) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && number <= max ? std::optional(number) : std::nullopt;
}

struct HostAndPort {
  std::string_view host;
  uint16_t port = 0;
};

Result<HostAndPort> split_port(std::string_view text) {
  if (text.find("://") != std::string_view::npos) return fail("a host is written without a scheme or path");
  std::string_view host = text;
  std::string_view rest;
  if (const size_t close = text.find(']'); text.starts_with('[') && close != std::string_view::npos) {
    host = text.substr(1, close - 1);
    rest = text.substr(close + 1);
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    rest = text.substr(host.size());
  }
  if (rest.empty()) return HostAndPort{host};
  const auto port = rest.starts_with(':') ? number_up_to(rest.substr(1), UINT16_MAX) : std::nullopt;
  if (port.value_or(0) == 0) return fail("the port must be a number from 1 to 65535");
  return HostAndPort{host, static_cast<uint16_t>(*port)};
}

Result<std::string> parse_name(std::string_view text) {
  if (auto name = canonical_name(text)) return std::move(*name);
  if (text.find('*') != std::string_view::npos || text.starts_with('.')) {
    return fail("a wildcard is written *.example.com, **.example.com or **");
  }
  if (std::ranges::any_of(text, [](unsigned char c) { return c > 127; })) {
    return fail("an international name is written in its xn-- form");
  }
  return fail("not a host name, an IP address or a CIDR range");
}

Result<HostRule> parse_range(std::string_view text, uint16_t port) {
  const size_t slash = text.find('/');
  const auto network = Address::parse(text.substr(0, slash));
  if (!network) return fail("a host is written without a path, and a range as ADDRESS/BITS");
  const unsigned width = text.find(':') == std::string_view::npos ? 32 : 128;
  const auto bits = slash == std::string_view::npos ? width : number_up_to(text.substr(slash + 1), width);
  if (!bits) return fail("the prefix length must be a number from 0 to {}", width);
  return HostRule{HostRule::Kind::range, "", *network, *bits + 128 - width, port};
}

}  // namespace

bool is_localhost(std::string_view name) {
  return name == "localhost" || name.ends_with(".localhost") || name == "host.docker.internal";
}

Result<Destination> Destination::parse(std::string_view text) {
  const auto [host, port] = TRY(split_port(text));
  if (const auto address = Address::parse(host)) return of({*address, port});
  return Destination{TRY(parse_name(host)), {}, port};
}

std::optional<Destination> Destination::of_url(const Url& url) {
  const bool secure = url.has_scheme("https");
  auto destination = parse(url.authority);
  // Some clients end the host at a backslash.
  const bool ambiguous = url.login.value_or("").find('\\') != std::string_view::npos;
  if (!destination || ambiguous || (!secure && !url.has_scheme("http"))) return std::nullopt;
  if (destination->port == 0) destination->port = secure ? 443 : 80;
  return *destination;
}

std::string Destination::text() const {
  if (port == 0) return host();
  const bool bracketed = name.empty() && !address.is_v4();
  return bracketed ? fmt::format("[{}]:{}", host(), port) : fmt::format("{}:{}", host(), port);
}

Result<HostRule> HostRule::parse(std::string_view text) {
  auto [host, port] = TRY(split_port(text));
  if (host == "**") return HostRule{.kind = Kind::everything, .port = port};
  if (host.find('/') != std::string_view::npos || Address::parse(host)) return parse_range(host, port);
  Kind kind = host.starts_with("**.") ? Kind::any_depth_below : Kind::name;
  unsigned labels = 0;
  for (; host.starts_with("*."); host.remove_prefix(2), ++labels) kind = Kind::labels_below;
  if (kind == Kind::any_depth_below) host.remove_prefix(3);
  std::string name = TRY(parse_name(host));
  // All names below localhost are one host.
  if (is_localhost(name)) kind = Kind::localhost;
  return HostRule{.kind = kind, .name = std::move(name), .port = port, .labels = labels};
}

bool HostRule::matches_host(const Destination& destination) const {
  const std::string_view host = destination.name;
  const auto is_below = [&] {
    return host.size() > name.size() && host.ends_with(name) && host[host.size() - name.size() - 1] == '.';
  };
  switch (kind) {
    case Kind::everything:
      return true;
    case Kind::localhost:
      return host.empty() ? destination.address.is_loopback() : is_localhost(host);
    case Kind::name:
      return host == name;
    case Kind::labels_below:
      return is_below() &&
             std::cmp_equal(std::ranges::count(host.substr(0, host.size() - name.size()), '.'), labels);
    case Kind::any_depth_below:
      return is_below();
    case Kind::range:
      return host.empty() && destination.address.is_v4() == network.is_v4() &&
             destination.address.is_within(network, prefix_bits);
  }
  return false;
}

bool HostRule::opens(const Destination& destination) const {
  constexpr unsigned loopback_bits = 104;
  if (!matches_host(destination)) return false;
  if (port != 0 && destination.port != 0 && port != destination.port) return false;
  if (destination.is_link_local()) return kind == Kind::range && network.is_link_local();
  if (!destination.is_this_host()) return true;
  return kind == Kind::range ? prefix_bits >= loopback_bits : kind == Kind::localhost;
}

Result<> check_host_rule(std::string_view text) {
  TRY(HostRule::parse(text));
  return {};
}

}  // namespace execgate
