#pragma once

#include <chrono>

#include "launcher/kernel/socket_address.hpp"

namespace execgate {

// The supervisor's limit.
size_t most_descriptors();
// Close-on-exec. These fail with EMFILE a little before the limit.
Result<Fd> open_socket(int family, int type, int flags = SOCK_NONBLOCK);
Result<std::pair<Fd, Fd>> open_socket_pair(int type);
Result<> set_option(int fd, int level, int name, int value);
// The errno value that a finished connect left, or 0.
int take_socket_error(int fd);
bool is_blocking(int fd);
bool is_ready(int fd, short events);
// SO_RCVTIMEO or SO_SNDTIMEO; nothing where the socket waits for ever.
std::optional<std::chrono::microseconds> timeout_of(int fd, int option);
// Returns 0 or an errno value, and does not wait even where the socket is a blocking one.
int start_connect(int fd, const SocketAddress& address);
// Takes a TCP socket back to where it can connect again.
void disconnect(int fd);

}  // namespace execgate
