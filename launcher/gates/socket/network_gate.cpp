#include "launcher/gates/socket/network_gate.hpp"

#include <netinet/in.h>

#include "launcher/gates/socket/private/private_gate.hpp"
#include "launcher/gates/socket/socket_dispatch.hpp"
#include "launcher/gates/socket/sockets/multiplexed_call.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// A stream socket cannot connect anew without the supervisor. Any other kind could send anywhere.
Result<> vet_inherited_socket(int fd) {
  const auto option = [fd](int name) { return socket_option<int>(fd, SOL_SOCKET, name).value_or(-1); };
  const int type = option(SO_TYPE);
  if (type < 0) return {};
  const int family = option(SO_DOMAIN);
  const bool tcp = (family == AF_INET || family == AF_INET6) && option(SO_PROTOCOL) == IPPROTO_TCP;
  if ((type == SOCK_STREAM || type == SOCK_SEQPACKET) && (tcp || family == AF_UNIX)) return {};
  return fail("descriptor {} is a socket that could send anywhere; give the command a pipe or a file", fd);
}

class SharedGate : public NetworkGate {
 public:
  SharedGate(const NetworkSetup& setup, HostJudge rules)
      : local_(setup.services),
        core_(setup, std::move(rules), local_, begin_simultaneous_open),
        held_(setup.services),
        unix_access_(core_.hosts, local_, setup.socket_rules()),
        dispatch_(core_, held_, connector_, datagrams_) {
    setup.services.listener.on(Gate::socket, [this](const CallPtr& call) { return dispatch_.handle(call); });
  }

 private:
  LocalHost local_;
  NetworkCore core_;
  HeldSockets held_;
  UnixAccess unix_access_;
  Connector connector_{core_, held_, unix_access_};
  DatagramPost post_{core_, held_};
  DatagramCalls datagrams_{core_.loop, core_.hosts, held_, unix_access_, post_};
  SocketDispatch dispatch_;
};

}  // namespace

Result<std::unique_ptr<NetworkGate>> NetworkGate::create(const NetworkSetup& setup) {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) TRY(vet_inherited_socket(fd));
  setup.services.listener.on(Gate::socketcall, unfold_socketcall);
  if (setup.namespaces != nullptr) return private_network_gate(setup, *setup.namespaces);
  return std::make_unique<SharedGate>(setup, TRY(HostJudge::create(*setup.policy)));
}

}  // namespace execgate
