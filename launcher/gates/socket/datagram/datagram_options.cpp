#include "launcher/gates/socket/datagram/datagram_options.hpp"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

bool governs_binding(int level, int name) {
  return level == SOL_SOCKET ? name == SO_REUSEADDR || name == SO_REUSEPORT || name == SO_BROADCAST
                             : level == IPPROTO_IPV6 && name == IPV6_V6ONLY;
}

}  // namespace

// Options of the IP layer are only noted: on the real socket, some could steer a datagram elsewhere.
Result<> set_datagram_option(const SocketCall& call, DatagramSocket& socket) {
  const int level = call.int_arg(1);
  const int name = call.int_arg(2);
  if (level == SOL_SOCKET && !governs_binding(level, name)) return call.proceed();
  constexpr int highest_option = 255;
  const auto size = static_cast<uint32_t>(call.args[4]);
  if ((level != SOL_SOCKET && level != IPPROTO_IP && level != IPPROTO_IPV6) || name < 0 ||
      name > highest_option) {
    return call.finish(ENOPROTOOPT);
  }
  if (size > sizeof(int)) return call.finish(ENODEV);  // a multicast group, for one
  int value = 0;
  if (size > 0) TRY(call.target().read(call.args[3], &value, size));
  if (governs_binding(level, name)) TRY(set_option(socket.real.get(), level, name, value));
  socket.noted_options[{level, name}] = value;
  return call.succeed();
}

Result<> get_datagram_option(const SocketCall& call, const DatagramSocket& socket) {
  const int level = call.int_arg(1);
  const int name = call.int_arg(2);
  const bool tells_kind = name == SO_TYPE || name == SO_DOMAIN || name == SO_PROTOCOL;
  if (level == SOL_SOCKET && !tells_kind && !governs_binding(level, name)) return call.proceed();
  int value = 0;
  socklen_t size = sizeof value;
  if (const auto noted = socket.noted_options.find({level, name}); noted != socket.noted_options.end()) {
    value = noted->second;
  } else if (getsockopt(socket.real.get(), level, name, &value, &size) != 0) {
    return call.finish(errno);
  }
  size = std::min<socklen_t>({size, sizeof value, TRY(call.target().read<socklen_t>(call.args[4]))});
  if (size > 0) TRY(call.target().write(call.args[3], &value, size));
  TRY(call.target().write(call.args[4], &size, sizeof size));
  return call.succeed();
}

Result<> ask_about_interface(const SocketCall& call, const DatagramSocket& socket) {
  constexpr size_t common_size = IFNAMSIZ + sizeof(sockaddr);  // of ifreq, in 32-bit programs too
  ifreq request{};
  TRY(call.target().read(call.args[2], &request, common_size));
  if (ioctl(socket.real.get(), static_cast<uint32_t>(call.args[1]), &request) != 0) return call.finish(errno);
  TRY(call.target().write(call.args[2], &request, common_size));
  return call.succeed();
}

}  // namespace execgate
