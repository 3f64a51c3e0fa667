#pragma once

#include "launcher/gates/preload/hooked_call.hpp"
#include "launcher/gates/socket/connect/rendezvous.hpp"

namespace execgate {

// Connects the client at once, through a listener that lives only until it has accepted that very socket.
// Neither gVisor nor an outer run has a simultaneous open. Dropped, it resets the connection.
Result<RendezvousPtr> begin_loopback_rendezvous(int client, const Endpoint& destination);

// A relayed connection is established before its host has answered, so an event loop would learn of a closed
// port only by a reset. This gives the host a moment before it fails the call with EINPROGRESS.
WaitingCallPtr with_short_wait(EventLoop& loop, WaitingCallPtr call, int client);

}  // namespace execgate
