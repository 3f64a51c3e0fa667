#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "launcher/base/io.hpp"

namespace execgate {

// Calls bind or connect on a Unix socket's path, which may be longer than an address can hold.
inline Result<> with_socket_path(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::string shown = printable(path);
  Fd folder;
  if (path.size() >= sizeof address.sun_path) {
    folder = TRY(open_file(std::string(folder_of(path)), O_PATH));
    path = fmt::format("{}/{}", fd_link(folder.get()), base_name(path));
  }
  if (path.size() >= sizeof address.sun_path) return system_failure(shown, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  return checked(call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address), shown);
}

}  // namespace execgate
