#include "launcher/gates/socket/datagram/datagram_socket.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include "launcher/kernel/interrupt_timer.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

std::optional<std::string> receive_packet(int fd, int flags) {
  const ssize_t size = recv(fd, nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
  // After a shutdown, the end of the stream reads like an empty datagram.
  if (size < 0 || (size == 0 && is_ready(fd, POLLRDHUP))) return std::nullopt;
  std::string bytes(size, '\0');
  const InterruptTimer timer;  // descriptors that ride along are closed, and may linger
  const ssize_t received = recv(fd, bytes.data(), bytes.size(), MSG_DONTWAIT | flags);
  if (received < 0) return std::nullopt;
  bytes.resize(received);
  return bytes;
}

}  // namespace

DatagramSocket::~DatagramSocket() {
  outer_watch = {};
  const InterruptTimer timer;
  outer.reset();
}

// A plain read() takes a datagram without the supervisor's knowledge.
void DatagramSocket::forget_read_arrivals() {
  int unread = 0;
  if (ioctl(fd.get(), FIONREAD, &unread) != 0) return;
  const bool empty = unread == 0 && !is_ready(fd.get(), POLLIN);
  while (!arrivals_.empty() && (empty || arrived_bytes_ > static_cast<size_t>(unread))) {
    arrived_bytes_ -= arrivals_.front().size;
    arrivals_.pop_front();
  }
}

bool DatagramSocket::deliver(const SocketAddress& source, std::string_view bytes) {
  forget_read_arrivals();
  if (send(outer.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) return errno != EAGAIN;
  arrivals_.push_back({source, bytes.size()});
  arrived_bytes_ += bytes.size();
  if (on_delivery) std::exchange(on_delivery, nullptr)();
  return true;
}

std::optional<Datagram> DatagramSocket::receive(bool peek) {
  forget_read_arrivals();
  auto bytes = receive_packet(fd.get(), peek ? MSG_PEEK : 0);
  if (!bytes) return std::nullopt;
  if (arrivals_.empty()) return Datagram{{}, std::move(*bytes)};
  Datagram datagram{arrivals_.front().source, std::move(*bytes)};
  if (!peek) {
    arrived_bytes_ -= arrivals_.front().size;
    arrivals_.pop_front();
  }
  return datagram;
}

std::optional<std::string> DatagramSocket::take_written() {
  return receive_packet(outer.get(), 0);
}

}  // namespace execgate
