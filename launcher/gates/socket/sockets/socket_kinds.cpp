#include "launcher/gates/socket/sockets/socket_kinds.hpp"

#include <linux/netlink.h>

#include "launcher/gates/socket/datagram/message_layout.hpp"
#include "launcher/kernel/filter/side_doors.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// Empty for a kind that programs do without.
std::string_view recorded_kind(int family, int type, int protocol) {
  if (family == AF_PACKET) return "packet";
  if (family != AF_INET && family != AF_INET6) return "";
  if (type == SOCK_PACKET) return "packet";
  if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6) return "icmp";
  return type == SOCK_RAW ? "raw" : "";
}

// As on a kernel without them, so that programs fall back.
int unsupported_error(int family, int type, int protocol) {
  const bool internet = family == AF_INET || family == AF_INET6;
  if (!internet && family != AF_UNIX && family != AF_NETLINK) return EAFNOSUPPORT;
  if (internet && type != SOCK_STREAM && type != SOCK_DGRAM) return ESOCKTNOSUPPORT;
  const int usual_protocol = !internet ? 0 : type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;
  static_assert(NETLINK_ROUTE == 0);
  return protocol != 0 && protocol != usual_protocol ? EPROTONOSUPPORT : 0;
}

}  // namespace

bool refuse_socket_kind(HostArbiter& hosts, const SocketCall& call) {
  const int family = call.int_arg(0);
  const int type = call.int_arg(1) & ~socket_flags;
  if (const auto kind = recorded_kind(family, type, call.int_arg(2)); !kind.empty()) {
    const Ruling ruling{.by = Basis::rule,
                        .reason = "ICMP, raw and packet sockets are off under every policy."};
    call.call->refuse(
        hosts.record(fmt::format("socket:{}", kind), hosts.caller_of(call.target()), ruling).refusal);
    return true;
  }
  const int error = unsupported_error(family, type, call.int_arg(2));
  if (error != 0) call.call->fail(error);
  return error != 0;
}

int side_door_error(const SocketCall& call) {
  if (call.name.starts_with("send"))
    return (MessageLayout::flags_of(call) & MSG_FASTOPEN) != 0 ? EOPNOTSUPP : 0;
  const bool sets_option = call.name == "setsockopt" && call.int_arg(4) != 0;
  return sets_option && std::ranges::count(steering_options, std::pair(call.int_arg(1), call.int_arg(2))) > 0
             ? ENOPROTOOPT
             : 0;
}

Result<> create_stream_pair(const SocketCall& call) {
  const int flags = call.int_arg(1) & socket_flags;
  const int type = call.int_arg(1) & ~socket_flags;
  if (call.int_arg(0) != AF_UNIX) return call.finish(EOPNOTSUPP);
  // The first end could not be taken back.
  if (!call.target().has_free_descriptors(2).value_or(true)) return call.finish(EMFILE);
  const auto [first, second] = TRY([&]() -> Result<std::pair<Fd, Fd>> {
    const auto acting = TRY(call.target().act_as());
    return open_socket_pair((type == SOCK_DGRAM || type == SOCK_RAW ? SOCK_SEQPACKET : type) | flags);
  }());
  std::array<int, 2> numbers{};
  TRY(call.target().write(call.args[3], numbers.data(), sizeof numbers));
  numbers = {TRY(call.call->add_fd(first.get(), (flags & SOCK_CLOEXEC) != 0)),
             TRY(call.call->add_fd(second.get(), (flags & SOCK_CLOEXEC) != 0))};
  TRY(call.target().write(call.args[3], numbers.data(), sizeof numbers));
  return call.succeed();
}

}  // namespace execgate
