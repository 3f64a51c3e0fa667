#include "launcher/kernel/socket_io.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

#include "launcher/kernel/interrupt_timer.hpp"

namespace execgate {

// Sockets leave the last descriptors to the other gates, to the audit log and to looks into /proc.
Result<Fd> short_of_reserve(Fd socket) {
  constexpr size_t reserve = 64;
  const size_t usable = max_descriptors() - std::min(reserve, max_descriptors() / 4);
  if (static_cast<size_t>(socket.get()) < usable) return socket;
  return system_failure("execgate's own limit (ulimit -n)", EMFILE);
}

size_t max_descriptors() {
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

Result<> bind_to_loopback(int fd) {
  return set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, loopback_index);
}

int take_socket_error(int fd) {
  const auto error = socket_option<int>(fd, SOL_SOCKET, SO_ERROR);
  return error ? *error : errno;
}

bool is_blocking(int fd) {
  return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
}

bool is_ready(int fd, short events) {
  pollfd entry{fd, events, 0};
  return poll(&entry, 1, 0) > 0;
}

bool is_connected(int fd) {
  sockaddr peer{};
  socklen_t size = sizeof peer;
  return getpeername(fd, &peer, &size) == 0;
}

bool has_error(int fd) {
  pollfd entry{fd, 0, 0};
  return poll(&entry, 1, 0) > 0 && (entry.revents & POLLERR) != 0;
}

int tcp_state(int fd) {
  return socket_option<tcp_info>(fd, IPPROTO_TCP, TCP_INFO).value_or(tcp_info{}).tcpi_state;
}

std::optional<std::pair<Endpoint, std::string>> receive_datagram(int fd) {
  std::array<char, UINT16_MAX> buffer;
  SocketAddress source{{}, sizeof(sockaddr_storage)};
  const ssize_t size = recvfrom(fd, buffer.data(), buffer.size(), 0,
                                reinterpret_cast<sockaddr*>(&source.storage), &source.size);
  if (size < 0) return std::nullopt;
  return std::pair(source.endpoint().value_or(Endpoint{}), std::string(buffer.data(), size));
}

std::optional<std::chrono::microseconds> timeout_of(int fd, int option) {
  constexpr time_t a_year = 365L * 24 * 3600;
  const timeval value = socket_option<timeval>(fd, SOL_SOCKET, option).value_or(timeval{});
  if (!timerisset(&value) || value.tv_sec > a_year) return std::nullopt;
  return std::chrono::seconds(value.tv_sec) + std::chrono::microseconds(value.tv_usec);
}

NonBlocking::NonBlocking(int fd) : fd_(fd), flags_(fcntl(fd, F_GETFL)) {
  if ((flags_ & O_NONBLOCK) == 0) fcntl(fd_, F_SETFL, flags_ | O_NONBLOCK);
}

NonBlocking::~NonBlocking() {
  if ((flags_ & O_NONBLOCK) == 0) fcntl(fd_, F_SETFL, flags_);
}

int start_connect(int fd, const SocketAddress& address) {
  const InterruptTimer timer;
  const NonBlocking briefly(fd);
  const int error = connect(fd, address.get(), address.size) == 0 ? 0 : errno;
  if (error != EINTR) return error;
  return address.family() == AF_UNIX ? EAGAIN : EINPROGRESS;
}

void disconnect(int fd) {
  start_connect(fd, {{}, sizeof(sockaddr)});
  take_socket_error(fd);
}

}  // namespace execgate
