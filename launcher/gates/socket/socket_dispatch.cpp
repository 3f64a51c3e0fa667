#include "launcher/gates/socket/socket_dispatch.hpp"

#include <netinet/tcp.h>

#include "launcher/gates/socket/sockets/interrupted_connect.hpp"
#include "launcher/gates/socket/sockets/socket_kinds.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {

Result<> SocketDispatch::handle(const CallPtr& trapped) {
  const SocketCall call(trapped);
  if (call.name == "socket") return create(call);
  if (call.name == "socketpair") return create_stream_pair(call);
  if (const int error = side_door_error(call)) return call.finish(error);

  const auto inode = HeldSockets::inode_of(call.target(), call.fd());
  if (!inode && (call.name == "connect" || call.name == "listen")) return Failure(inode.error());
  HeldPtr socket = inode ? held_.find(*inode) : nullptr;
  if (call.name == "bind" && (!socket || socket->type != SOCK_DGRAM || socket->family == AF_UNIX)) {
    return bind(call, socket);
  }
  if (const auto datagram = std::dynamic_pointer_cast<DatagramSocket>(socket)) {
    return datagrams_.handle(call, datagram);
  }
  if (asks_for_socket_error(call))
    return tell_socket_error(call, core_.services.listener, [&] { return socket; });
  if (call.name == "connect") return connector_.connect(call, *inode);
  if (call.name != "listen") return call.proceed();
  return socket ? listen(call, socket) : listen_again(call, *inode);
}

Result<> SocketDispatch::create(const SocketCall& call) {
  const int family = call.int_arg(0);
  const int flags = call.int_arg(1) & socket_flags;
  const int type = call.int_arg(1) & ~socket_flags;
  if (refuse_socket_kind(core_.hosts, call)) return {};
  if (family == AF_NETLINK) return call.proceed();
  if (type == SOCK_DGRAM || type == SOCK_RAW) return datagrams_.create(call, family, flags);

  const auto socket = TRY(HeldSocket::open(call.target(), family, type, flags & SOCK_NONBLOCK));
  TRY(held_.hold(socket, call.target().thread()));
  call.call->succeed_with_fd(socket->fd.get(), (flags & SOCK_CLOEXEC) != 0);
  return {};
}

// Binding reaches nothing, so the kernel does it, under the target's own Landlock rules.
Result<> SocketDispatch::bind(const SocketCall& call, const HeldPtr& socket) {
  if (!socket) return call.proceed();
  if (const auto address = SocketAddress::read(call.target(), call.args[1], call.int_arg(2))) {
    const uint16_t port = address->endpoint().value_or(Endpoint{}).port;
    if (port != 0 || socket->family == AF_UNIX) held_.make_room(port);
  }
  held_.note_bound(*socket);
  socket->last_user = call.target().thread();
  if (socket->family == AF_UNIX) TRY(core_.local.claim(socket->fd.get()));
  return call.proceed();
}

// Set before the socket listens. No program can undo it without a capability, and the filter refuses the
// option.
Result<> SocketDispatch::limit_peers(const SocketCall& call, int socket) {
  const Endpoint bound = SocketAddress::of_socket(socket).endpoint().value_or(Endpoint{});
  if (bound.port != 0 &&
      (bound.address.is_loopback_only() || core_.opens_to_other_hosts(bound, call.target())))
    return {};
  return bind_to_loopback(socket);
}

// A Unix listener's clients are told who called listen(). But a call that the kernel continues could be given
// a TCP socket at the last moment, which may then answer other hosts only in a container.
Result<> SocketDispatch::listen(const SocketCall& call, const HeldPtr& socket) {
  const int fd = socket->fd.get();
  const bool is_tcp = socket->family != AF_UNIX;
  const bool proceeds = core_.in_container() && !is_tcp;
  TRY(core_.local.claim(fd));
  if (is_tcp && !core_.in_container()) TRY(limit_peers(call, fd));
  if (!proceeds) {
    const auto acting = TRY(call.target().act_as());
    if (::listen(fd, call.int_arg(1)) != 0) return call.finish(errno);
  }
  if (is_tcp && core_.in_container()) TRY(limit_peers(call, fd));  // its port is certain only now
  held_.release(*socket);
  socket->close();
  return proceeds ? call.proceed() : call.succeed();
}

// Without a copy of the socket, its peers cannot be limited. One that listens already keeps its backlog.
Result<> SocketDispatch::listen_again(const SocketCall& call, ino_t inode) {
  if (core_.in_container()) return call.proceed();
  SocketDiag& diag = core_.local.diag();
  for (const int family : {AF_UNIX, AF_INET, AF_INET6}) {
    constexpr uint32_t listening = 1U << TCP_LISTEN;
    const auto listeners =
        TRY(family == AF_UNIX ? diag.unix_sockets(listening) : diag.tcp_sockets(family, listening));
    if (std::ranges::count(listeners, inode, &ListedSocket::inode) > 0) return call.succeed();
  }
  return call.finish(EINVAL);
}

}  // namespace execgate
