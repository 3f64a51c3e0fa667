#pragma once

#include <sys/socket.h>

namespace execgate::relay {

inline void reset_at_close(int socket, bool resets) {
  const linger option{resets ? 1 : 0, 0};
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

inline bool has_failed(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) != 0 || error != 0;
}

}  // namespace execgate::relay
