#pragma once

#include <deque>
#include <map>

#include "launcher/gates/socket/connect/unix_access.hpp"
#include "launcher/gates/socket/sockets/held_sockets.hpp"

namespace execgate {

struct Datagram {
  SocketAddress address;  // where it comes from or goes to
  std::string bytes;
};

// A real datagram socket can send anywhere with no call that could be judged. So the sandbox gets one end of
// a SEQPACKET pair, which ignores addresses, and the supervisor does the sending and receiving.
class DatagramSocket : public HeldSocket {
 public:
  // `inner` is the sandbox's end and `outer` the other. `real` holds the port and meets the network.
  DatagramSocket(int family, Fd inner, Fd outer, Fd real)
      : HeldSocket(std::move(inner), family, SOCK_DGRAM), outer(std::move(outer)), real(std::move(real)) {}
  ~DatagramSocket() override;
  // The kernel binds a Unix socket's inner end, so that Landlock governs the file.
  int bound_fd() const override { return family == AF_UNIX ? fd.get() : real.get(); }

  // False where the socket is full.
  bool deliver(const SocketAddress& source, std::string_view bytes);
  // Nothing where none is waiting.
  std::optional<Datagram> receive(bool peek);
  // What the sandbox wrote with calls that are not trapped.
  std::optional<std::string> take_written();

  Fd outer;
  Fd real;
  Subscription outer_watch, real_watch;
  Caller owner;  // whoever connected it, and so answers for what is written to it
  std::optional<SocketAddress> peer;
  std::shared_ptr<UnixPeer> unix_peer;
  // The outside endpoints that were sent to, which alone may reply, and the addresses that the sandbox used.
  std::map<Endpoint, SocketAddress> correspondents;
  std::map<std::pair<int, int>, int> noted_options;
  std::function<void()> on_delivery;

 private:
  struct Arrival {
    SocketAddress source;
    size_t size;
  };
  void forget_read_arrivals();

  std::deque<Arrival> arrivals_;
  size_t arrived_bytes_ = 0;
};

using DatagramPtr = std::shared_ptr<DatagramSocket>;

}  // namespace execgate
