#pragma once

#include <sys/stat.h>

namespace execgate {

// Control sockets carry the sticky bit, which means nothing else on a socket. No supervisor connects its
// sandbox to such a socket, whichever run it belongs to and whatever the policy says.
constexpr mode_t control_socket_mode = S_ISVTX | S_IRUSR | S_IWUSR;

inline bool is_control_socket(const struct stat& status) {
  return S_ISSOCK(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
}

}  // namespace execgate
