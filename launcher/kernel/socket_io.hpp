#pragma once

#include <chrono>

#include "launcher/kernel/socket_address.hpp"

namespace execgate {

// The supervisor's limit.
size_t max_descriptors();
// Close-on-exec. These fail with EMFILE a little before the limit.
Result<Fd> open_socket(int family, int type, int flags = SOCK_NONBLOCK);
Result<std::pair<Fd, Fd>> open_socket_pair(int type);
// For a socket that came another way.
Result<Fd> short_of_reserve(Fd socket);

template <typename T>
std::optional<T> socket_option(int fd, int level, int name) {
  T value{};
  socklen_t size = sizeof value;
  return getsockopt(fd, level, name, &value, &size) == 0 ? std::optional(value) : std::nullopt;
}
Result<> set_option(int fd, int level, int name, int value);
constexpr unsigned loopback_index = 1;  // in every network namespace
// The socket then meets no other interface.
Result<> bind_to_loopback(int fd);
// The errno value that a finished connect left, or 0.
int take_socket_error(int fd);
bool is_blocking(int fd);
bool is_ready(int fd, short events);
bool is_connected(int fd);
// Leaves the error where it is.
bool has_error(int fd);
// TCP_ESTABLISHED and its like; 0 for another kind of socket.
int tcp_state(int fd);
// The sender and the bytes; nothing where none is waiting.
std::optional<std::pair<Endpoint, std::string>> receive_datagram(int fd);
// SO_RCVTIMEO or SO_SNDTIMEO; nothing where the socket waits for ever.
std::optional<std::chrono::microseconds> timeout_of(int fd, int option);

// Makes a socket non-blocking for as long as it lives.
class NonBlocking {
 public:
  explicit NonBlocking(int fd);
  NonBlocking(const NonBlocking&) = delete;
  ~NonBlocking();

 private:
  int fd_;
  int flags_;
};

// Returns 0 or an errno value, and does not wait even where the socket is a blocking one.
int start_connect(int fd, const SocketAddress& address);
// Takes a TCP socket back to where it can connect again.
void disconnect(int fd);

}  // namespace execgate
