#pragma once

#include <sys/socket.h>

#include "launcher/gates/socket/host_arbiter.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Answers a socket() for a kind that is off in both views, and says whether it did.
bool refuse_socket_kind(HostArbiter& hosts, const SocketCall& call);

// For an option or a flag that could take packets past the gate; otherwise 0.
int side_door_error(const SocketCall& call);

// socketpair(). A datagram pair could send to any other socket too, so it is made a SEQPACKET pair, which
// keeps messages apart as well.
Result<> create_stream_pair(const SocketCall& call);

}  // namespace execgate
