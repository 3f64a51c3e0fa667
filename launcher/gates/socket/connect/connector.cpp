#include "launcher/gates/socket/connect/connector.hpp"

#include <netinet/tcp.h>
#include <sys/xattr.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr size_t max_unreported = 4096;

Result<int> family_of_descriptor(const Target& target, int fd) {
  const Fd file = TRY(target.open_descriptor(fd));
  std::array<char, 32> name{};
  TRY(checked(getxattr(fd_link(file.get()).c_str(), "system.sockprotoname", name.data(), name.size() - 1),
              "socket"));
  const std::string_view protocol = name.data();
  if (protocol == "TCP") return AF_INET;
  if (protocol == "TCPv6") return AF_INET6;
  if (protocol == "NETLINK") return AF_NETLINK;
  if (protocol.starts_with("UNIX")) return AF_UNIX;
  return fail("denied: connect on a {} socket that came from outside the sandbox", printable(protocol));
}

}  // namespace

Result<> Connector::connect(const SocketCall& call, ino_t inode) {
  const auto address = TRY(SocketAddress::read(call.target(), call.args[1], call.int_arg(2)));
  if (!call.call->is_waiting()) return {};
  const HeldPtr socket = held_.find(inode);
  if (!socket) return connect_again(call, inode, address);
  return connect_held(call, socket, address, is_blocking(socket->fd.get()));
}

Result<> Connector::connect_held(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address,
                                 bool waits) {
  if (socket->family != AF_UNIX) return connect_tcp(call, socket, address, waits);
  auto peer = TRY(unix_access_.admit(call.call, address, socket->type));
  return peer ? connect_unix(call, socket, std::make_shared<UnixPeer>(std::move(*peer))) : Result<>{};
}

Result<> Connector::connect_tcp(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address,
                                bool waits) {
  if (address.family() == AF_UNSPEC) return call.succeed();
  if (address.size < SocketAddress::of({}, socket->family).size - (socket->family == AF_INET6 ? 4 : 0)) {
    return call.finish(EINVAL);
  }
  if (address.family() != socket->family) return call.finish(EAFNOSUPPORT);

  const auto on_end = [this, socket, user = call.target().thread()](TcpAttempt::Outcome outcome) {
    using enum TcpAttempt::Outcome;
    if (outcome == in_progress) unreported_.push_front(socket->inode);
    if (unreported_.size() > max_unreported) unreported_.pop_back();
    // An event loop may close a failed socket and count on that to take it out of epoll.
    if (outcome == withdrawn || (outcome == failed && is_blocking(socket->fd.get()))) {
      std::ignore = held_.hold(socket, user);
    }
    attempts_.erase(socket->inode);
  };
  held_.release(*socket);
  const auto attempt = std::make_shared<TcpAttempt>(core_, call.call, socket, waits, on_end);
  attempts_[socket->inode] = attempt;
  attempt->start(address);
  return {};
}

Result<> Connector::connect_unix(const SocketCall& call, const HeldPtr& socket,
                                 const std::shared_ptr<UnixPeer>& peer) {
  int error = 0;
  {
    const auto acting = TRY(call.target().act_as());
    error = start_connect(socket->fd.get(), peer->address);
  }
  if (error == 0) held_.release(*socket);
  const bool backlog_full = error == EAGAIN && is_blocking(socket->fd.get());
  if (!backlog_full) return call.finish(error);
  return retries_.later(call.call, [=, this](const CallPtr&) { return connect_unix(call, socket, peer); });
}

// The supervisor's copy is gone. The socket is connected or on its way; or it has failed, and gives way to a
// new one.
Result<> Connector::connect_again(const SocketCall& call, ino_t inode, const SocketAddress& address) {
  const int family = TRY(family_of_descriptor(call.target(), call.fd()));
  if (family == AF_NETLINK) return call.succeed();  // its peer is the kernel already
  const int flags = TRY(flags_of_descriptor(call.target(), call.fd()));
  const bool blocking = (flags & O_NONBLOCK) == 0;
  const auto sockets =
      TRY(family == AF_UNIX ? core_.local.diag().unix_sockets(SocketDiag::any_state)
                            : core_.local.diag().tcp_sockets(family, ~(1U << TCP_TIME_WAIT)));
  const auto listed = std::ranges::find(sockets, inode, &ListedSocket::inode);
  const int state = listed == sockets.end() ? TCP_CLOSE : listed->state;
  if (attempts_.contains(inode) || state == TCP_SYN_SENT || state == TCP_SYN_RECV) {
    if (!blocking) return call.finish(EALREADY);
    return retries_.later(call.call, [this, call, inode](const CallPtr&) { return connect(call, inode); });
  }
  const bool unreported = std::erase(unreported_, inode) > 0;
  if (address.family() == AF_UNSPEC) return call.finish(family == AF_UNIX ? EINVAL : EOPNOTSUPP);
  if (state == TCP_LISTEN && family == AF_UNIX) return call.finish(EINVAL);
  if (state != TCP_CLOSE) return call.finish(unreported ? 0 : EISCONN);

  const int type = listed == sockets.end() ? SOCK_STREAM : listed->type;
  const auto socket = TRY(HeldSocket::open(call.target(), family, type, flags & O_NONBLOCK));
  TRY(call.call->add_fd(socket->fd.get(), (flags & O_CLOEXEC) != 0, call.fd()));
  TRY(held_.hold(socket, call.target().thread()));
  // A client that polls with connect() is owed an outcome now, not another EINPROGRESS.
  return connect_held(call, socket, address, blocking || unreported);
}

}  // namespace execgate
