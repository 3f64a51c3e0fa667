#pragma once

#include "launcher/gates/socket/datagram/datagram_post.hpp"
#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

// The system calls of a DatagramSocket.
class DatagramCalls {
 public:
  DatagramCalls(EventLoop& loop, HostArbiter& hosts, HeldSockets& held, UnixAccess& unix_access,
                DatagramPost& post)
      : loop_(loop), hosts_(hosts), held_(held), unix_access_(unix_access), post_(post), retries_(loop) {}

  Result<> create(const SocketCall& call, int family, int flags);
  Result<> handle(const SocketCall& call, const DatagramPtr& socket);

 private:
  struct Receiver {
    SocketCall call;
    std::weak_ptr<DatagramSocket> socket;
    Subscription deadline{};
  };

  Result<> bind(const SocketCall& call, const DatagramPtr& socket);
  Result<> connect(const SocketCall& call, const DatagramPtr& socket);
  Result<> tell_name(const SocketCall& call, const DatagramSocket& socket);
  Result<> send(const SocketCall& call, const DatagramPtr& socket);
  // Nothing where the call has been answered already.
  Result<std::optional<SendOutcome>> send_one(const SocketCall& call, const DatagramPtr& socket,
                                              Datagram& datagram);
  void send_written(const DatagramPtr& socket);
  Result<> receive(const SocketCall& call, const DatagramPtr& socket);
  void await_datagram(const SocketCall& call, const DatagramPtr& socket);
  void wake_receivers(const DatagramPtr& socket);

  EventLoop& loop_;
  HostArbiter& hosts_;
  HeldSockets& held_;
  UnixAccess& unix_access_;
  DatagramPost& post_;
  Retries retries_;
  std::map<const Call*, Receiver> receivers_;
  int last_number_ = 0;
};

}  // namespace execgate
