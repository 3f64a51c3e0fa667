#include "launcher/gates/socket/private/private_connector.hpp"

#include <netinet/tcp.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {

// A socket of the sandbox's network reaches nothing outside it, so the kernel can be left to judge all that
// is out of the ordinary, and to word the error. Only a Unix path leads further.
Result<> PrivateConnector::connect(const SocketCall& call) {
  const HeldPtr socket = TRY(HeldSocket::take(call.target(), call.fd()));
  const int fd = socket->fd.get();
  const auto address = TRY(SocketAddress::read(call.target(), call.args[1], call.int_arg(2)));
  if (!call.call->is_waiting()) return {};
  if (EngineConnector::serves(call, fd) && (socket->family == AF_UNIX || !network_.contains(fd)))
    return engine_.connect(call, socket, address);
  if (!network_.contains(fd)) {
    if (address.family() != AF_UNSPEC && is_connected(fd)) return call.finish(EISCONN);
    return fail("the socket came from outside the sandbox");
  }
  // Its peer is the kernel already, and the supervisor's capabilities must not choose another.
  if (socket->family == AF_NETLINK) return call.succeed();
  if (socket->family == AF_UNIX && !address.unix_name().empty()) {
    auto peer = TRY(unix_access_.admit(call.call, address, socket->type));
    return peer ? connect_unix(call, socket, std::make_shared<UnixPeer>(std::move(*peer))) : Result<>{};
  }
  if (socket->type == SOCK_STREAM && address.endpoint() && address.family() == socket->family)
    return connect_tcp(call, socket, address);
  if (const int error = start_connect(fd, address)) return call.finish(error);
  if (socket->type == SOCK_DGRAM) TRY(udp_.note_connect(fd, call.target()));
  return call.succeed();
}

Result<> PrivateConnector::connect_tcp(const SocketCall& call, const HeldPtr& socket,
                                       const SocketAddress& address) {
  const int fd = socket->fd.get();
  const int state = tcp_state(fd);
  if (attempts_.contains(socket->inode) || state == TCP_SYN_SENT || state == TCP_SYN_RECV) {
    if (!is_blocking(fd)) return call.finish(EALREADY);
    return retries_.later(call.call, [this, call](const CallPtr&) { return connect(call); });
  }
  if (state != TCP_CLOSE || has_error(fd)) return call.finish(start_connect(fd, address));

  const Endpoint endpoint = *address.endpoint();
  const bool listens_inside = TRY(ports_.listens_at({endpoint.address.as_destination(), endpoint.port}));
  const auto on_end = [this, socket](TcpAttempt::Outcome) { attempts_.erase(socket->inode); };
  const auto attempt = std::make_shared<TcpAttempt>(core_, call.call, socket, is_blocking(fd), on_end);
  attempts_[socket->inode] = attempt;
  attempt->start(address, listens_inside);
  return {};
}

Result<> PrivateConnector::connect_unix(const SocketCall& call, const HeldPtr& socket,
                                        const std::shared_ptr<UnixPeer>& peer) {
  const bool blocks = is_blocking(socket->fd.get());
  const bool is_own = !peer->own.empty();
  // An abstract name of the host needs a socket of the host, which takes the caller's place. Once connected,
  // a stream can reach nothing else.
  const bool needs_host_socket = !is_own && !peer->file && socket->type != SOCK_DGRAM;
  const HeldPtr used =
      needs_host_socket
          ? TRY(HeldSocket::open(call.target(), AF_UNIX, socket->type, blocks ? 0 : SOCK_NONBLOCK))
          : socket;
  int error = 0;
  if (is_own && socket->type != SOCK_DGRAM) {
    error = TRY(credentials_.connect_for(call.target(), used->fd.get(), peer->address));
  } else {
    const auto acting = TRY(call.target().act_as());
    error = start_connect(used->fd.get(), peer->address);
  }
  if (error == 0 && needs_host_socket) {
    const bool close_on_exec = (TRY(flags_of_descriptor(call.target(), call.fd())) & O_CLOEXEC) != 0;
    TRY(call.call->add_fd(used->fd.get(), close_on_exec, call.fd()));
  }
  const bool backlog_full = error == EAGAIN && blocks;
  if (!backlog_full) return call.finish(error);
  return retries_.later(call.call, [=, this](const CallPtr&) { return connect_unix(call, socket, peer); });
}

}  // namespace execgate
