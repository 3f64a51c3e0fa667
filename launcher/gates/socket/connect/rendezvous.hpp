#pragma once

#include <memory>

#include "launcher/kernel/socket_address.hpp"

namespace execgate {

// Joins a socket of the sandbox to one of the supervisor, at a time that the supervisor chooses.
class Rendezvous {
 public:
  virtual ~Rendezvous() = default;
  // Returns the supervisor's end.
  virtual Result<Fd> complete(int client) = 0;
};

using RendezvousPtr = std::unique_ptr<Rendezvous>;

// The client's SYN goes to a listener that ignores it, so the client is "connecting" for just as long as the
// real host takes. Then the supervisor's socket connects back from that same port, which TCP treats as a
// simultaneous open. No listener ever accepts, so no other process can reach the relay. If the rendezvous is
// dropped instead, the client's next SYN is refused.
Result<RendezvousPtr> begin_simultaneous_open(int client, const Endpoint& destination);

// The same in a network where any address can be bound: they meet at the destination itself, so the client
// sees the peer that it asked for. `open` makes a TCP socket of a family there.
using SocketOpener = std::function<Result<Fd>(int family)>;
Result<RendezvousPtr> begin_simultaneous_open_at(int client, const Endpoint& destination,
                                                 const SocketOpener& open);

}  // namespace execgate
