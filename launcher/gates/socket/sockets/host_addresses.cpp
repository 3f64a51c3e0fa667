#include "launcher/gates/socket/sockets/host_addresses.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>

#include "launcher/base/io.hpp"
#include "launcher/kernel/socket_address.hpp"

namespace execgate {
namespace {

// Unreadable routes count as a yes.
bool is_gateway(const Address& address) {
  constexpr size_t max_routes_text = 16 << 20;
  const auto routes =
      read_file(address.is_v4() ? "/proc/net/route" : "/proc/net/ipv6_route", max_routes_text);
  std::string hex;
  for (const uint8_t byte : address.bytes) hex += fmt::format("{:02x}", byte);
  const auto needle =
      address.is_v4() ? fmt::format("\t{:08X}\t0003\t", htonl(address.v4())) : fmt::format(" 00 {} ", hex);
  return !routes || routes->find(needle) != std::string::npos;
}

}  // namespace

const std::vector<Address>& HostAddresses::addresses() {
  const auto now = std::chrono::steady_clock::now();
  if (now < expires_) return addresses_;
  ifaddrs* list = nullptr;
  known_ = getifaddrs(&list) == 0;
  if (!known_) return addresses_;
  expires_ = now + std::chrono::seconds(1);
  addresses_.clear();
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if (family != AF_INET && family != AF_INET6) continue;
    SocketAddress address = SocketAddress::of({}, family);
    std::memcpy(&address.storage, entry->ifa_addr, address.size);
    addresses_.push_back(address.endpoint()->address);
  }
  freeifaddrs(list);
  return addresses_;
}

bool HostAddresses::has_address(const Address& address) {
  return address.is_loopback() || std::ranges::count(addresses(), address) > 0;
}

bool HostAddresses::has_ipv4() {
  const auto is_outward = [](const Address& address) { return address.is_v4() && !address.is_loopback(); };
  return std::ranges::any_of(addresses(), is_outward);
}

EndpointFacts HostAddresses::describe(const Endpoint& endpoint, NameBook& names) {
  const Address& address = endpoint.address;
  EndpointFacts facts{endpoint, names.name_behind(address)};
  if (!facts.placeholder_for.empty()) return facts;
  const auto listed = names.listed_names(address);
  facts.listed_names.assign(listed.begin(), listed.end());
  facts.last_lookup = names.last_lookup(address);
  facts.is_this_host = has_address(address);
  // Reading the routes is slow, and matters only there.
  facts.is_gateway = is_docker_port(endpoint.port) && is_gateway(address);
  return facts;
}

NameBook read_name_book() {
  constexpr size_t max_hosts_file = 64 << 20;
  return NameBook(read_file("/etc/hosts", max_hosts_file).value_or(""));
}

}  // namespace execgate
