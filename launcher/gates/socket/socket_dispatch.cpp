#include "launcher/gates/socket/socket_dispatch.hpp"

#include <linux/netlink.h>
#include <netinet/in.h>

#include "launcher/gates/socket/datagram/message_layout.hpp"
#include "launcher/kernel/filter/side_doors.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// A datagram pair could send to any other socket too. A SEQPACKET pair keeps messages apart as well, and
// cannot.
Result<> create_pair(const SocketCall& call) {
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

bool steers_packets(const SocketCall& call) {
  const bool clears = call.int_arg(4) == 0;
  return !clears && std::ranges::count(steering_options, std::pair(call.int_arg(1), call.int_arg(2))) > 0;
}

}  // namespace

Result<> SocketDispatch::handle(const CallPtr& trapped) {
  const SocketCall call(trapped);
  if (call.name == "socket") return create(call);
  if (call.name == "socketpair") return create_pair(call);
  if (call.name == "setsockopt" && steers_packets(call)) return call.finish(ENOPROTOOPT);

  if (call.name.starts_with("send") && (MessageLayout::flags_of(call) & MSG_FASTOPEN) != 0) {
    return call.finish(EOPNOTSUPP);
  }

  const auto inode = HeldSockets::inode_of(call.target(), call.fd());
  if (!inode && (call.name == "connect" || call.name == "listen")) return Failure(inode.error());
  const HeldPtr socket = inode ? held_.find(*inode) : nullptr;
  if (call.name == "bind" && (!socket || socket->type != SOCK_DGRAM || socket->family == AF_UNIX)) {
    return bind(call, socket);
  }
  if (const auto datagram = std::dynamic_pointer_cast<DatagramSocket>(socket)) {
    return datagrams_.handle(call, datagram);
  }
  if (call.name == "connect") return connector_.connect(call, *inode);
  return call.name == "listen" ? listen(call, socket) : call.proceed();
}

Result<> SocketDispatch::create(const SocketCall& call) {
  const int family = call.int_arg(0);
  const int flags = call.int_arg(1) & socket_flags;
  const int type = call.int_arg(1) & ~socket_flags;
  const int protocol = call.int_arg(2);
  const bool internet = family == AF_INET || family == AF_INET6;
  if (family == AF_PACKET || (internet && type == SOCK_PACKET)) return refuse_kind(call, "packet");
  if (internet && (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6)) return refuse_kind(call, "icmp");
  if (internet && type == SOCK_RAW) return refuse_kind(call, "raw");
  if (!internet && family != AF_UNIX && family != AF_NETLINK) return call.finish(EAFNOSUPPORT);
  // As on a kernel without them, so that programs fall back.
  if (internet && type != SOCK_STREAM && type != SOCK_DGRAM) return call.finish(ESOCKTNOSUPPORT);
  const int usual_protocol = !internet ? 0 : type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;
  static_assert(NETLINK_ROUTE == 0);
  if (protocol != 0 && protocol != usual_protocol) return call.finish(EPROTONOSUPPORT);
  if (family == AF_NETLINK) return call.proceed();
  if (type == SOCK_DGRAM || type == SOCK_RAW) return datagrams_.create(call, family, flags);

  const auto socket = TRY(HeldSocket::open(call.target(), family, type, flags & SOCK_NONBLOCK));
  TRY(held_.hold(socket, call.target().thread()));
  call.call->succeed_with_fd(socket->fd.get(), (flags & SOCK_CLOEXEC) != 0);
  return {};
}

Result<> SocketDispatch::refuse_kind(const SocketCall& call, std::string_view kind) {
  const Ruling ruling{.by = Basis::rule,
                      .reason = "ICMP, raw and packet sockets are off under every policy."};
  call.call->refuse(
      hosts_.record(fmt::format("socket:{}", kind), hosts_.caller_of(call.target()), ruling).refusal);
  return {};
}

// Binding reaches nothing, so the kernel does it, under the target's own Landlock rules.
Result<> SocketDispatch::bind(const SocketCall& call, const HeldPtr& socket) {
  if (!socket) return call.proceed();
  if (const auto address = SocketAddress::read(call.target(), call.args[1], call.int_arg(2))) {
    const uint16_t port = address->endpoint().value_or(Endpoint{}).port;
    if (port != 0 || socket->family == AF_UNIX) held_.make_room(port);
  }
  socket->bound = true;
  socket->last_user = call.target().thread();
  if (socket->family == AF_UNIX) TRY(local_.claim(socket->fd.get()));
  return call.proceed();
}

Result<> SocketDispatch::listen(const SocketCall& call, const HeldPtr& socket) {
  if (!socket) return call.proceed();
  TRY(local_.claim(socket->fd.get()));
  const auto acting = TRY(call.target().act_as());
  // A Unix listener's clients are told who called listen(), so the kernel runs that in the target.
  if (socket->family != AF_UNIX && ::listen(socket->fd.get(), call.int_arg(1)) != 0)
    return call.finish(errno);
  held_.release(*socket);
  socket->close();
  return socket->family == AF_UNIX ? call.proceed() : call.succeed();
}

}  // namespace execgate
