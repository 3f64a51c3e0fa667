#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "engine/hosts/socket_rules.hpp"
#include "launcher/base/io.hpp"

namespace execgate {

// Calls bind or connect on a Unix socket's path, which may be longer than an address can hold; or on a run's
// abstract name.
inline Result<> with_socket_path(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::string shown = printable(path);
  const bool is_abstract = path.starts_with(control_name_prefix);
  Fd folder;
  if (!is_abstract && path.size() >= sizeof address.sun_path) {
    folder = TRY(open_file(std::string(folder_of(path)), O_PATH));
    path = fmt::format("{}/{}", fd_link(folder.get()), base_name(path));
  }
  if (path.size() >= sizeof address.sun_path) return system_failure(shown, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  if (is_abstract) address.sun_path[0] = '\0';
  const size_t size = is_abstract ? offsetof(sockaddr_un, sun_path) + path.size() : sizeof address;
  return checked(call(socket, reinterpret_cast<const sockaddr*>(&address), size), shown);
}

}  // namespace execgate
