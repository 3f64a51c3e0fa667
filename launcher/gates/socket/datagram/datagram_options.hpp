#pragma once

#include "launcher/gates/socket/datagram/datagram_socket.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

Result<> set_datagram_option(const SocketCall& call, DatagramSocket& socket);
Result<> get_datagram_option(const SocketCall& call, const DatagramSocket& socket);
// The ioctls that read an interface's addresses, which only a real IPv4 socket answers.
Result<> ask_about_interface(const SocketCall& call, const DatagramSocket& socket);

}  // namespace execgate
