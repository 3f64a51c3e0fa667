#include <sys/ioctl.h>
#include <sys/socket.h>

#include "launcher/kernel/filter/datagram_numbers.hpp"
#include "launcher/kernel/filter/filter_rules.hpp"
#include "launcher/kernel/filter/side_doors.hpp"

namespace execgate {

// Every rule traps, even where the answer is always no: on 32-bit x86 all of them also fall on socketcall().
void add_network_rules(FilterRules& filter, FilterVariant /*variant*/) {
  constexpr uint64_t type_bits = 0xf;
  filter.trap(Gate::socketcall, "socketcall");
  for (const char* name : {"socket", "connect", "bind", "listen"}) filter.trap(Gate::socket, name);
  for (const int type : {SOCK_DGRAM, SOCK_RAW})
    filter.trap(Gate::socket, "socketpair", {masked_is(1, type_bits, type)});
  // Other families have pairs too, such as TIPC, which is a network.
  for (uint64_t bit = 2; bit < AF_MAX; bit *= 2) filter.trap(Gate::socket, "socketpair", {has_bits(0, bit)});

  filter.trap(Gate::socket, "sendto", {has_bits(3, MSG_FASTOPEN)});
  filter.trap(Gate::socket, "sendmsg", {has_bits(2, MSG_FASTOPEN)});
  filter.trap(Gate::socket, "sendmmsg", {has_bits(3, MSG_FASTOPEN)});
  for (const auto& [level, name] : steering_options)
    filter.trap(Gate::socket, "setsockopt", {int_is(1, level), int_is(2, name)});

  constexpr ArgumentTest datagram_fd = has_bits(0, datagram_fd_bits);
  for (const char* name : {"sendto", "sendmsg", "sendmmsg", "recvmsg", "recvmmsg", "recvmmsg_time64",
                           "getsockname", "getpeername", "setsockopt", "getsockopt"}) {
    filter.trap(Gate::socket, name, {datagram_fd});
  }
  // These are rare on other sockets, and let a datagram socket do DNS at any number.
  for (const char* name : {"sendto", "recvfrom"}) filter.trap(Gate::socket, name, {is_nonzero(4)});
  filter.trap(Gate::socket, "setsockopt", {int_is(1, IPPROTO_IP), int_is(2, IP_RECVERR)});
  filter.trap(Gate::socket, "setsockopt", {int_is(1, IPPROTO_IPV6), int_is(2, IPV6_RECVERR)});
  for (const uint32_t request : {SIOCGIFADDR, SIOCGIFDSTADDR, SIOCGIFBRDADDR, SIOCGIFNETMASK}) {
    filter.trap(Gate::socket, "ioctl", {datagram_fd, int_is(1, request)});
  }
}

}  // namespace execgate
