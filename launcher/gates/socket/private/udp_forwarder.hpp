#pragma once

#include "launcher/gates/socket/network_core.hpp"
#include "launcher/gates/socket/private/udp_tap.hpp"

namespace execgate {

// Answers the DNS queries that the private view's sockets send, and forwards what allowUdp lets out.
class UdpForwarder {
 public:
  UdpForwarder(NetworkCore& core, OwnNetwork& network)
      : core_(core),
        network_(network),
        tap_(core.loop, network, [this](const TappedDatagram& datagram) { take(datagram); }) {}
  // What a program sent just before the end is still judged.
  ~UdpForwarder() { tap_.drain(); }

  Result<> start();
  // A socket has been connected. That sends nothing, and resolvers do it only to sort addresses.
  Result<> note_connect(int socket, const Target& target);

 private:
  struct Sender {
    ino_t inode = 0;
    Caller caller{};
  };
  // The host's socket for one of the sandbox's.
  struct Outlet {
    Fd socket{};
    Subscription watch{};
    std::map<Endpoint, Endpoint> correspondents{};  // which alone may reply, each as the sandbox named it
    EventLoop::Clock::time_point last_used{};
  };

  void take(const TappedDatagram& datagram);
  void answer_dns(const TappedDatagram& datagram);
  Result<> send_out(const TappedDatagram& datagram, const Endpoint& real);
  void receive_reply(const Endpoint& inside, Outlet& outlet);
  bool leaves_sandbox(const Endpoint& destination, const Caller& caller);
  bool stand_in_for(const Endpoint& destination);
  Caller sender_at(uint16_t port, bool must_be_certain);
  Caller find_holder(ino_t inode) const;

  NetworkCore& core_;
  OwnNetwork& network_;
  std::map<uint16_t, Sender> senders_;
  std::map<Endpoint, Fd> stand_ins_;
  std::map<std::pair<Endpoint, int>, Outlet> outlets_;
  UdpTap tap_;
  std::shared_ptr<UdpForwarder*> self_ = std::make_shared<UdpForwarder*>(this);  // for answers that come late
};

}  // namespace execgate
