#include "launcher/gates/socket/sockets/interrupted_connect.hpp"

#include "launcher/kernel/socket_io.hpp"

namespace execgate {

bool asks_for_socket_error(const SocketCall& call) {
  return call.name == "getsockopt" && call.int_arg(1) == SOL_SOCKET && call.int_arg(2) == SO_ERROR;
}

Result<> tell_socket_error(const SocketCall& call, const Listener& listener,
                           const std::function<HeldPtr()>& find_socket) {
  constexpr std::chrono::seconds time_for_a_handler(10);
  if (EventLoop::Clock::now() - listener.last_interruption() > time_for_a_handler) return call.proceed();
  const HeldPtr socket = find_socket();
  if (!socket || (socket->type != SOCK_STREAM && socket->type != SOCK_SEQPACKET)) return call.proceed();
  const int fd = socket->fd.get();
  // TCP keeps its peer from the first SYN, also after a failure.
  const bool has_begun = is_connected(fd) || has_error(fd) || SocketAddress::of_peer(fd).endpoint();
  if (has_begun || socket_option<int>(fd, SOL_SOCKET, SO_ACCEPTCONN) == 1) return call.proceed();
  TRY(write_option(call, ECONNABORTED));
  return call.succeed();
}

}  // namespace execgate
