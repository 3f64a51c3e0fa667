#pragma once

#include "launcher/gates/socket/sockets/held_sockets.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

bool asks_for_socket_error(const SocketCall& call);

// A connect that a signal interrupts goes on by itself, so programs then wait for the socket and read
// SO_ERROR. But a held connect can be interrupted before it has begun, and that socket would pass for
// connected. Just after an interruption, one that never began to connect therefore reports ECONNABORTED.
// `find_socket` may give null.
Result<> tell_socket_error(const SocketCall& call, const Listener& listener,
                           const std::function<HeldPtr()>& find_socket);

}  // namespace execgate
