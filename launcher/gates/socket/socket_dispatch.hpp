#pragma once

#include "launcher/gates/socket/connect/connector.hpp"
#include "launcher/gates/socket/datagram/datagram_calls.hpp"

namespace execgate {

// Receives every trapped socket call. It lets the kernel run one only where no change of memory or
// descriptors could make it reach anything.
class SocketDispatch {
 public:
  SocketDispatch(HostArbiter& hosts, HeldSockets& held, LocalHost& local, Connector& connector,
                 DatagramCalls& datagrams)
      : hosts_(hosts), held_(held), local_(local), connector_(connector), datagrams_(datagrams) {}

  Result<> handle(const CallPtr& trapped);

 private:
  Result<> create(const SocketCall& call);
  Result<> refuse_kind(const SocketCall& call, std::string_view kind);
  Result<> bind(const SocketCall& call, const HeldPtr& socket);
  Result<> listen(const SocketCall& call, const HeldPtr& socket);

  HostArbiter& hosts_;
  HeldSockets& held_;
  LocalHost& local_;
  Connector& connector_;
  DatagramCalls& datagrams_;
};

}  // namespace execgate
