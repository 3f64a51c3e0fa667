#include "launcher/gates/preload/shim_network.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "launcher/gates/preload/proc_sockets.hpp"
#include "launcher/gates/preload/shim_connect.hpp"
#include "launcher/gates/preload/shim_names.hpp"
#include "launcher/gates/socket/connect/tcp_attempt.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

Result<SocketAddress> address_of(const HookedCall& call) {
  const std::string& bytes = call.message().payload();
  SocketAddress address{{}, static_cast<socklen_t>(bytes.size())};
  if (bytes.size() > sizeof address.storage) return system_failure("socket address", EINVAL);
  std::memcpy(&address.storage, bytes.data(), bytes.size());
  if (!address.endpoint() && address.family() != AF_UNIX) return system_failure("socket address", EINVAL);
  return address;
}

bool has_begun_to_connect(int socket) {
  const int state = tcp_state(socket);
  return state == TCP_ESTABLISHED || state == TCP_SYN_SENT || state == TCP_CLOSE_WAIT;
}

class ShimNetwork : public NetworkGate {
 public:
  ShimNetwork(ShimServer& server, const NetworkSetup& setup, HostJudge rules)
      : local_(setup.services),
        core_(setup, std::move(rules), local_, begin_loopback_rendezvous),
        unix_rules_(setup.socket_rules()) {
    server.on(shim_connect_tcp, [this](const HookedCallPtr& call) { return connect_tcp(call); });
    server.on(shim_connect_unix, [this](const HookedCallPtr& call) { return connect_unix(call); });
    server.on(shim_send_udp, [this](const HookedCallPtr& call) { return send_udp(call); });
    server.on(shim_look_up, [this](const HookedCallPtr& call) { return look_up(call); });
  }

 private:
  Result<> connect_tcp(const HookedCallPtr& call) {
    const SocketAddress address = TRY(address_of(*call));
    Fd fd = call->take_attached();
    const int family = SocketAddress::of_socket(fd.get()).family();
    if (!address.endpoint() || family != address.family()) return system_failure("connect", EAFNOSUPPORT);
    // The kernel then only says how the earlier connect stands.
    if (has_begun_to_connect(fd.get())) {
      call->proceed();
      return {};
    }
    const auto socket = std::make_shared<HeldSocket>(std::move(fd), family, SOCK_STREAM);
    const WaitingCallPtr waiting =
        is_blocking(socket->fd.get()) ? call : with_short_wait(core_.loop, call, socket->fd.get());
    const auto on_end = [this, key = socket.get()](TcpAttempt::Outcome) { attempts_.erase(key); };
    const auto attempt = std::make_shared<TcpAttempt>(core_, waiting, socket, true, on_end);
    attempts_[socket.get()] = attempt;
    attempt->start(address);
    return {};
  }

  // Only sock_diag knows a socket by its file, which ssh, for one, renames after binding it.
  UnixAccess& unix_access() {
    if (!unix_access_) {
      unix_access_ = local_.diag().unix_sockets(1U << TCP_LISTEN)
                         ? std::make_unique<UnixAccess>(core_.hosts, local_, unix_rules_)
                         : std::make_unique<ProcUnixAccess>(core_.hosts, local_, unix_rules_);
    }
    return *unix_access_;
  }

  Result<> connect_unix(const HookedCallPtr& call) {
    if (TRY(unix_access().admit(call, TRY(address_of(*call)), call->message().header().flags)))
      call->proceed();
    return {};
  }

  Result<> send_udp(const HookedCallPtr& call) {
    const SocketAddress address = TRY(address_of(*call));
    if (!address.endpoint()) return system_failure("socket address", EAFNOSUPPORT);
    const Endpoint endpoint{address.endpoint()->address.as_destination(), address.endpoint()->port};
    // The shim cannot answer a resolver of the program's own, which is safe only where any name may be sent.
    const bool is_dns_open =
        core_.policy->network.decision == Decision::allow && !core_.hosts.rules().denies_names();
    if ((endpoint.port == dns_port && is_dns_open) || local_.is_own_udp_port(endpoint)) {
      call->proceed();
      return {};
    }
    const auto redirect = [=, family = address.family()](const SendOutcome& outcome,
                                                         const std::vector<Endpoint>& real) {
      if (!outcome.refusal.empty()) return call->refuse(outcome.refusal);
      const auto usable = std::ranges::find_if(
          real, [&](const Endpoint& each) { return family != AF_INET || each.address.is_v4(); });
      if (usable == real.end()) return call->fail(outcome.error != 0 ? outcome.error : EHOSTUNREACH);
      if (*usable == endpoint) return call->proceed();
      const auto there = SocketAddress::of(*usable, family);
      call->proceed({reinterpret_cast<const char*>(there.get()), there.size});
    };
    core_.udp.admit(endpoint, core_.hosts.caller_of(call->target()), redirect);
    return {};
  }

  Result<> look_up(const HookedCallPtr& call) {
    const auto reply = [call](const Lookup& lookup) {
      if (lookup.addresses.empty() && lookup.code == DnsCode::server_failure) return call->fail(EAGAIN);
      std::string bytes;
      for (const Address& address : lookup.addresses)
        bytes.append(address.bytes.begin(), address.bytes.end());
      call->proceed(bytes);
    };
    look_up_as_client(core_.names, call->message().payload(), core_.hosts.caller_of(call->target()), reply);
    return {};
  }

  ProcLocalHost local_;
  NetworkCore core_;
  UnixAccess::Rules unix_rules_;
  std::unique_ptr<UnixAccess> unix_access_;
  std::map<const HeldSocket*, std::shared_ptr<TcpAttempt>> attempts_;
};

}  // namespace

Result<std::unique_ptr<NetworkGate>> shim_network(ShimServer& server, const NetworkSetup& setup) {
  return std::make_unique<ShimNetwork>(server, setup, TRY(HostJudge::create(*setup.policy)));
}

}  // namespace execgate
