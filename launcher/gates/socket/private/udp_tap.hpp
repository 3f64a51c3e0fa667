#pragma once

#include "launcher/gates/socket/private/own_network.hpp"

namespace execgate {

struct TappedDatagram {
  Endpoint source;
  Endpoint destination;
  std::string bytes;
};

// Raw sockets inside the sandbox's network, which see its datagrams and can send one from any address.
class UdpTap {
 public:
  using OnDatagram = std::function<void(const TappedDatagram&)>;

  UdpTap(EventLoop& loop, OwnNetwork& network, OnDatagram on_datagram)
      : loop_(loop), network_(network), on_datagram_(std::move(on_datagram)) {}

  Result<> open();
  // Whether datagrams to loopback are seen too. Those to port 53 always are.
  Result<> see_loopback(bool wanted);
  void send(const TappedDatagram& datagram) const;
  // Hands on what has been seen so far.
  void drain();

 private:
  struct Raw {
    Fd socket;
    Subscription watch;
  };
  bool receive(int family);
  int socket_of(int family) const { return raw_.at(family == AF_INET ? 0 : 1).socket.get(); }

  EventLoop& loop_;
  OwnNetwork& network_;
  OnDatagram on_datagram_;
  std::array<Raw, 2> raw_;
  std::optional<bool> sees_loopback_;
};

}  // namespace execgate
