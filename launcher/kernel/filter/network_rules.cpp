#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <set>

#include "launcher/kernel/filter/filter_rules.hpp"
#include "launcher/kernel/filter/side_doors.hpp"
#include "launcher/kernel/filter/trapped_numbers.hpp"

namespace execgate {

namespace {

constexpr uint64_t type_bits = 0xf;

// Tests of which one holds for each number that is not listed. The kernel knows none that is wider than
// `bits`.
std::vector<ArgumentTest> none_of(unsigned index, std::initializer_list<uint64_t> listed, uint64_t bits) {
  std::set<std::pair<uint64_t, uint64_t>> prefixes;
  for (const uint64_t number : listed) {
    for (uint64_t bit = 1; bit < bits; bit *= 2) {
      const uint64_t mask = bits & ~(bit - 1);
      const uint64_t other = (number ^ bit) & mask;
      if (std::ranges::none_of(listed, [&](uint64_t each) { return (each & mask) == other; }))
        prefixes.insert({mask, other});
    }
  }
  std::vector<ArgumentTest> tests;
  tests.reserve(prefixes.size());
  for (const auto& [mask, value] : prefixes) tests.push_back(masked_is(index, mask, value));
  return tests;
}

// The namespace contains the usual kinds of socket, and the kernel makes those by itself.
void add_own_network_rules(FilterRules& filter) {
  const auto trap_each = [&](const std::vector<ArgumentTest>& tests, ArgumentTest family) {
    for (const ArgumentTest& test : tests) filter.trap(Gate::socket, "socket", {family, test});
  };
  for (const ArgumentTest& test : none_of(0, {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK}, 0x3f))
    filter.trap(Gate::socket, "socket", {test});
  constexpr ArgumentTest internet = masked_is(0, UINT32_MAX ^ AF_INET ^ AF_INET6, AF_INET);
  trap_each(none_of(1, {SOCK_STREAM, SOCK_DGRAM}, type_bits), internet);
  trap_each(none_of(2, {0, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_UDPLITE}, 0x1ff), internet);
  trap_each(none_of(2, {NETLINK_ROUTE, NETLINK_SOCK_DIAG}, 0x1f), int_is(0, AF_NETLINK));
  trap_each({masked_is(1, type_bits, SOCK_DGRAM), masked_is(1, type_bits, SOCK_RAW)}, int_is(0, AF_UNIX));

  constexpr int peer_pidfd = 77;
  for (const int name : {SO_PEERCRED, peer_pidfd})
    filter.trap(Gate::socket, "getsockopt", {int_is(1, SOL_SOCKET), int_is(2, name)});
}

// It has capabilities only over networks of its own, where any kind of socket that they contain may be made.
void add_engine_network_rules(FilterRules& filter) {
  for (const ArgumentTest& test : none_of(0, {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, AF_PACKET}, 0x3f))
    filter.trap(Gate::socket, "socket", {test});
  for (const int type : {SOCK_DGRAM, SOCK_RAW})
    filter.trap(Gate::socket, "socket", {int_is(0, AF_UNIX), masked_is(1, type_bits, type)});
}

void add_shared_network_rules(FilterRules& filter) {
  for (const char* name : {"socket", "bind"}) filter.trap(Gate::socket, name);
  constexpr ArgumentTest datagram_fd = has_bits(0, trapped_fd_bits);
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

}  // namespace

// Every rule traps, even where the answer is always no: on 32-bit x86 all of them also fall on socketcall().
void add_network_rules(FilterRules& filter, FilterVariant variant) {
  filter.trap(Gate::socketcall, "socketcall");
  for (const char* name : {"connect", "listen"}) filter.trap(Gate::socket, name);
  for (const int type : {SOCK_DGRAM, SOCK_RAW})
    filter.trap(Gate::socket, "socketpair", {masked_is(1, type_bits, type)});
  // Other families have pairs too, such as TIPC, which is a network.
  for (uint64_t bit = 2; bit < AF_MAX; bit *= 2) filter.trap(Gate::socket, "socketpair", {has_bits(0, bit)});

  // It is how a program learns what became of a connect that a signal interrupted.
  filter.trap(Gate::socket, "getsockopt", {int_is(1, SOL_SOCKET), int_is(2, SO_ERROR)});
  filter.trap(Gate::socket, "sendto", {has_bits(3, MSG_FASTOPEN)});
  filter.trap(Gate::socket, "sendmsg", {has_bits(2, MSG_FASTOPEN)});
  filter.trap(Gate::socket, "sendmmsg", {has_bits(3, MSG_FASTOPEN)});
  for (const auto& [level, name] : steering_options)
    filter.trap(Gate::socket, "setsockopt", {int_is(1, level), int_is(2, name)});

  if (variant.engine) return add_engine_network_rules(filter);
  variant.machine == Machine::own ? add_own_network_rules(filter) : add_shared_network_rules(filter);
}

}  // namespace execgate
