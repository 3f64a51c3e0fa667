#include "launcher/kernel/socket_io.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

#include "launcher/kernel/impatience.hpp"

namespace execgate {
namespace {

// Sockets leave the last descriptors to the other gates, to the audit log and to looks into /proc.
Result<Fd> short_of_reserve(Fd socket) {
  constexpr size_t reserve = 64;
  const size_t most = most_descriptors() - std::min(reserve, most_descriptors() / 4);
  if (static_cast<size_t>(socket.get()) < most) return socket;
  return system_failure("execgate's own limit (ulimit -n)", EMFILE);
}

}  // namespace

size_t most_descriptors() {
  static const size_t limit = sysconf(_SC_OPEN_MAX);
  return limit;
}

Result<Fd> open_socket(int family, int type, int flags) {
  return short_of_reserve(TRY(owned(socket(family, type | flags | SOCK_CLOEXEC, 0), "socket")));
}

Result<std::pair<Fd, Fd>> open_socket_pair(int type) {
  std::array<int, 2> ends{};
  TRY(checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair"));
  Fd first(ends[0]);
  Fd second = TRY(short_of_reserve(Fd(ends[1])));
  return std::pair(std::move(first), std::move(second));
}

Result<> set_option(int fd, int level, int name, int value) {
  return checked(setsockopt(fd, level, name, &value, sizeof value), "setsockopt");
}

int take_socket_error(int fd) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

bool is_blocking(int fd) {
  return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
}

bool is_ready(int fd, short events) {
  pollfd entry{fd, events, 0};
  return poll(&entry, 1, 0) > 0;
}

std::optional<std::chrono::microseconds> timeout_of(int fd, int option) {
  constexpr time_t a_year = 365L * 24 * 3600;
  timeval value{};
  socklen_t size = sizeof value;
  getsockopt(fd, SOL_SOCKET, option, &value, &size);
  if (!timerisset(&value) || value.tv_sec > a_year) return std::nullopt;
  return std::chrono::seconds(value.tv_sec) + std::chrono::microseconds(value.tv_usec);
}

int start_connect(int fd, const SocketAddress& address) {
  const Impatience impatience;
  const int flags = fcntl(fd, F_GETFL);
  const bool blocking = (flags & O_NONBLOCK) == 0;
  if (blocking) fcntl(fd, F_SETFL, flags | O_NONBLOCK);
  const int error = connect(fd, address.get(), address.size) == 0 ? 0 : errno;
  if (blocking) fcntl(fd, F_SETFL, flags);
  if (error != EINTR) return error;
  return address.family() == AF_UNIX ? EAGAIN : EINPROGRESS;
}

void disconnect(int fd) {
  start_connect(fd, {{}, sizeof(sockaddr)});
  take_socket_error(fd);
}

}  // namespace execgate
