#pragma once

#include "launcher/gates/socket/network_core.hpp"
#include "launcher/gates/socket/sockets/held_sockets.hpp"

namespace execgate {

// One TCP connect, from the trapped call until the socket is connected or has failed.
class TcpAttempt : public std::enable_shared_from_this<TcpAttempt> {
 public:
  enum class Outcome {
    connected,
    in_progress,  // the client has yet to learn how it ends
    failed,
    withdrawn,  // before any packet
  };
  using OnEnd = std::function<void(Outcome)>;

  // Where `waits`, the call is answered only once the outcome is known, as on a blocking socket.
  TcpAttempt(NetworkCore& core, WaitingCallPtr call, HeldPtr socket, bool waits, OnEnd on_end);
  // `listens_inside` tells of a server in the sandbox's own network, where it has one.
  void start(const SocketAddress& address, bool listens_inside = false);

 private:
  void step(const std::function<Result<>()>& work);
  Result<> choose_route(bool listens_inside);
  Result<> go_by_loopback(const Endpoint& endpoint);
  Result<> look_up();
  Result<> take_addresses(const Lookup& lookup);
  Result<> go();
  Result<> connect_in_place();
  Result<> begin_relay();
  void dial_proxy(const Lookup& lookup);
  void tunnel(Result<Fd> proxy_socket);
  Result<> join(Result<Fd> upstream);
  Result<> await_handshake();
  void wait_or_return();
  bool passes(const Verdict& verdict);
  void park_before_packets();
  void answer(int error);
  void end(Outcome outcome);
  int fd() const { return socket_->fd.get(); }

  NetworkCore& core_;
  WaitingCallPtr call_;  // null once answered
  Target target_;
  HeldPtr socket_;
  bool waits_;
  OnEnd on_end_;  // null once ended
  SocketAddress address_;
  Caller caller_;
  Route route_;
  bool recorded_ = false;
  std::vector<Address> addresses_;
  RendezvousPtr rendezvous_;
  Subscription question_, dial_, tunnel_, handshake_, deadline_;
};

}  // namespace execgate
