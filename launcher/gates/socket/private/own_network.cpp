#include "launcher/gates/socket/private/own_network.hpp"

#include <net/if.h>
#include <netinet/in.h>
// The kernel's headers come after the C library's, whose definitions they then leave alone.
#include <linux/rtnetlink.h>

#include <algorithm>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string route_attribute(uint16_t type, const std::string& value) {
  return bytes_of(rtattr{static_cast<uint16_t>(RTA_LENGTH(value.size())), type}) + value;
}

std::string address_attribute(uint16_t type, const Address& address) {
  return route_attribute(type, {address.bytes.end() - (address.is_v4() ? 4 : 16), address.bytes.end()});
}

// The kernel has carried it out by the time that send() returns, and answers only where it failed.
Result<> change_network(int netlink, uint16_t type, const std::string& body) {
  const auto size = static_cast<uint32_t>(NLMSG_LENGTH(body.size()));
  const std::string message = bytes_of(nlmsghdr{size, type, NLM_F_REQUEST | NLM_F_CREATE, 0, 0}) + body;
  constexpr std::string_view what = "cannot set up the sandbox's network";
  TRY(checked(send(netlink, message.data(), message.size(), 0), what));
  struct {
    nlmsghdr header;
    nlmsgerr body;
  } reply{};
  if (recv(netlink, &reply, sizeof reply, MSG_DONTWAIT) < 0) return {};
  return system_failure(what, -reply.body.error);
}

Result<> add_address(int netlink, const Address& address) {
  const auto family = static_cast<uint8_t>(SocketAddress::family_of(address));
  const ifaddrmsg header{family, static_cast<uint8_t>(address.is_v4() ? 32 : 128), IFA_F_NODAD,
                         RT_SCOPE_UNIVERSE, loopback_index};
  return change_network(netlink, RTM_NEWADDR, bytes_of(header) + address_attribute(IFA_LOCAL, address));
}

Result<> deliver_all_locally(int netlink, uint8_t family, const std::string& attributes = "") {
  const rtmsg header{family, 0, 0, 0, RT_TABLE_LOCAL, RTPROT_BOOT, RT_SCOPE_HOST, RTN_LOCAL, 0};
  return change_network(netlink, RTM_NEWROUTE,
                        bytes_of(header) + route_attribute(RTA_OIF, bytes_of(loopback_index)) + attributes);
}

// Resolvers ask only for the families that have an address, and a placeholder needs IPv4. A host with many
// containers has a link-local address for each.
std::vector<Address> addresses_to_show(const std::vector<Address>& of_host) {
  constexpr size_t max_shown = 16;
  std::vector<Address> shown;
  for (const Address& address : of_host) {
    const bool is_spare = address.is_link_local() && std::ranges::any_of(shown, &Address::is_link_local);
    if (!address.is_loopback() && !is_spare && shown.size() < max_shown &&
        std::ranges::count(shown, address) == 0)
      shown.push_back(address);
  }
  if (shown.empty()) shown.push_back(*Address::parse("2001:2:0:1::1"));
  if (std::ranges::none_of(shown, &Address::is_v4)) shown.push_back(*Address::parse("198.18.0.1"));
  return shown;
}

uint64_t network_cookie_of(int socket) {
  return socket_option<uint64_t>(socket, SOL_SOCKET, SO_NETNS_COOKIE).value_or(0);
}

}  // namespace

Result<> OwnNetwork::bring_up(const std::vector<Address>& host_addresses) {
  const Fd netlink = TRY(open_socket(AF_NETLINK, SOCK_DGRAM, NETLINK_ROUTE));
  cookie_ = network_cookie_of(netlink.get());
  if (cookie_ == 0) return system_failure("cannot identify the sandbox's network");
  TRY(change_network(netlink.get(), RTM_SETLINK,
                     bytes_of(ifinfomsg{AF_UNSPEC, 0, 0, loopback_index, IFF_UP, IFF_UP})));
  // A kernel may be without IPv6.
  has_ipv6_ = deliver_all_locally(netlink.get(), AF_INET6).has_value();
  addresses_ = addresses_to_show(host_addresses);
  std::erase_if(addresses_, [this](const Address& address) { return !address.is_v4() && !has_ipv6_; });
  for (const Address& address : addresses_) TRY(add_address(netlink.get(), address));
  return deliver_all_locally(
      netlink.get(), AF_INET,
      address_attribute(RTA_PREFSRC, *std::ranges::find_if(addresses_, &Address::is_v4)));
}

bool OwnNetwork::has_address(const Address& address) const {
  return address.is_loopback() || std::ranges::count(addresses_, address) > 0;
}

Result<Fd> OwnNetwork::open_socket(int family, int type, int protocol) {
  Fd socket = TRY(short_of_reserve(TRY(namespaces_.open_socket(family, type | SOCK_NONBLOCK, protocol))));
  if (family == AF_INET6) TRY(set_option(socket.get(), IPPROTO_IPV6, IPV6_FREEBIND, 1));
  return socket;
}

bool OwnNetwork::contains(int socket) const {
  return network_cookie_of(socket) == cookie_;
}

}  // namespace execgate
