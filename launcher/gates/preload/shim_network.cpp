#include "launcher/gates/preload/shim_network.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "launcher/gates/preload/proc_sockets.hpp"
#include "launcher/gates/preload/shim_connect.hpp"
#include "launcher/gates/preload/shim_names.hpp"
#include "launcher/gates/socket/connect/tcp_attempt.hpp"
#include "launcher/gates/socket/datagram/datagram_post.hpp"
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
  tcp_info info{};
  socklen_t size = sizeof info;
  return ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         (info.tcpi_state == TCP_ESTABLISHED || info.tcpi_state == TCP_SYN_SENT ||
          info.tcpi_state == TCP_CLOSE_WAIT);
}

class ShimNetwork : public NetworkGate {
 public:
  ShimNetwork(ShimServer& server, const GateServices& services, const Policy& policy, HostJudge rules,
              ProxySettings proxies, Credentials& credentials)
      : loop_(services.loop),
        proxies_(std::move(proxies)),
        hosts_(services, std::move(rules)),
        local_(services),
        names_(loop_, hosts_, local_, proxies_, credentials),
        held_(services),
        unix_rules_{policy.allow_sockets, [](const std::string&) { return false; }},
        router_(loop_, hosts_, local_, names_, proxies_, credentials),
        relay_(credentials),
        dns_(loop_, names_),
        post_(loop_, hosts_, local_, names_, held_),
        is_dns_open_(policy.network.decision == Decision::allow && !hosts_.rules().denies_names()) {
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
        is_blocking(socket->fd.get()) ? call : with_short_wait(loop_, call, socket->fd.get());
    const TcpAttempt::Services services{
        loop_, hosts_, names_, router_, relay_, dns_, begin_loopback_rendezvous};
    const auto on_end = [this, key = socket.get()](TcpAttempt::Outcome) { attempts_.erase(key); };
    const auto attempt = std::make_shared<TcpAttempt>(services, waiting, socket, true, on_end);
    attempts_[socket.get()] = attempt;
    attempt->start(address);
    return {};
  }

  // Only sock_diag knows a socket by its file, which ssh, for one, renames after binding it.
  UnixAccess& unix_access() {
    if (!unix_access_) {
      unix_access_ = local_.diag().unix_sockets(1U << TCP_LISTEN)
                         ? std::make_unique<UnixAccess>(hosts_, local_, unix_rules_)
                         : std::make_unique<ProcUnixAccess>(hosts_, local_, unix_rules_);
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
    Endpoint endpoint = *address.endpoint();
    if (endpoint.address.is_unspecified()) endpoint.address = Address::loopback(endpoint.address.is_v4());
    // The shim cannot answer a resolver of the program's own, which is safe only where any name may be sent.
    if ((endpoint.port == dns_port && is_dns_open_) || local_.is_own_udp_port(endpoint)) {
      call->proceed();
      return {};
    }
    const Caller caller = hosts_.caller_of(call->target());
    const Destination destination = names_.destination_at(endpoint);
    if (const auto outcome = post_.admit_udp(endpoint, caller); outcome.error != 0) {
      outcome.refusal.empty() ? call->fail(outcome.error) : call->refuse(outcome.refusal);
    } else if (destination.name.empty()) {
      call->proceed();
    } else {
      names_.resolve(destination.name, [=, this](const Lookup& lookup) {
        redirect_udp(*call, address.family(), destination, caller, lookup);
      });
    }
    return {};
  }

  void redirect_udp(HookedCall& call, int family, const Destination& named, const Caller& caller,
                    const Lookup& lookup) {
    std::optional<Ruling> objection;
    for (const Address& address : lookup.addresses) {
      if (family == AF_INET && !address.is_v4()) continue;
      objection = hosts_.rules().objection(named, address, caller.standing(), Transport::udp);
      const auto real = SocketAddress::of({address, named.port}, family);
      if (!objection) return call.proceed({reinterpret_cast<const char*>(real.get()), real.size});
    }
    if (!objection) return call.fail(EHOSTUNREACH);
    call.refuse(hosts_.record("udp:" + named.text(), caller, *objection).refusal);
  }

  Result<> look_up(const HookedCallPtr& call) {
    const auto reply = [call](const Lookup& lookup) {
      if (lookup.addresses.empty() && lookup.code == DnsCode::server_failure) return call->fail(EAGAIN);
      std::string bytes;
      for (const Address& address : lookup.addresses)
        bytes.append(address.bytes.begin(), address.bytes.end());
      call->proceed(bytes);
    };
    look_up_as_client(names_, call->message().payload(), hosts_.caller_of(call->target()), reply);
    return {};
  }

  EventLoop& loop_;
  ProxySettings proxies_;
  HostArbiter hosts_;
  ProcLocalHost local_;
  NameService names_;
  HeldSockets held_;
  UnixAccess::Rules unix_rules_;
  std::unique_ptr<UnixAccess> unix_access_;
  Router router_;
  NetworkRelay relay_;
  DnsStreams dns_;
  DatagramPost post_;
  bool is_dns_open_;
  std::map<const HeldSocket*, std::shared_ptr<TcpAttempt>> attempts_;
};

}  // namespace

Result<std::unique_ptr<NetworkGate>> shim_network(ShimServer& server, const GateServices& services,
                                                  const Policy& policy, const SandboxDescription& sandbox,
                                                  Credentials& credentials) {
  auto proxies = sandbox.proxies;
  return std::make_unique<ShimNetwork>(server, services, policy, TRY(HostJudge::create(policy)),
                                       std::move(proxies), credentials);
}

}  // namespace execgate
