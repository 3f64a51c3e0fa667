#include "launcher/gates/socket/private/private_gate.hpp"

#include "launcher/gates/socket/private/private_connector.hpp"
#include "launcher/gates/socket/private/private_unix_access.hpp"
#include "launcher/gates/socket/sockets/interrupted_connect.hpp"
#include "launcher/gates/socket/sockets/socket_kinds.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

class PrivateGate : public NetworkGate {
 public:
  PrivateGate(const NetworkSetup& setup, HostJudge rules, Namespaces& namespaces)
      : sandbox_(setup.sandbox),
        view_(namespaces.view()),
        network_(namespaces),
        local_(setup.services),
        core_(setup, std::move(rules), local_,
              [this](int client, const Endpoint& destination) {
                return begin_simultaneous_open_at(client, destination, [this](int family) {
                  return network_.open_socket(family, SOCK_STREAM);
                });
              }),
        unix_access_(core_.hosts, local_, setup.socket_rules(), network_, sandbox_.files.private_folders),
        credentials_(setup.services.lineages),
        connector_(core_, network_, unix_access_, ports_, udp_, credentials_) {}

  Result<> start() {
    TRY(network_.bring_up(local_.addresses()));
    TRY(udp_.start());
    if (sandbox_.plan.has_engine) TRY(connector_.engine().learn_file_systems());
    TRY(forward_abstract_names());
    core_.policy.on_change([this] { std::ignore = forward_abstract_names(); });
    core_.services.listener.on(Gate::socket,
                               [this](const CallPtr& call) { return handle(SocketCall(call)); });
    return {};
  }

 private:
  Result<> forward_abstract_names() {
    for (const Entry& entry : core_.policy->allow_sockets) {
      if (entry.text.starts_with('@')) TRY(unix_access_.forward_datagrams(core_.loop, entry));
    }
    return {};
  }

  Result<> handle(const SocketCall& call) {
    if (call.name == "connect") return connector_.connect(call);
    if (call.name == "listen") return listen(call);
    if (asks_for_socket_error(call)) {
      return tell_socket_error(call, core_.services.listener,
                               [&] { return HeldSocket::take(call.target(), call.fd()).value_or(nullptr); });
    }
    if (call.name == "getsockopt") return tell_peer(call);
    if (call.name == "socket" || call.name == "socketpair") return create(call);
    const int error = side_door_error(call);
    return error != 0 ? call.finish(error) : call.proceed();
  }

  // Those that were there at the start are covered by mounts.
  Result<std::optional<std::string>> reachable_datagram_socket() const {
    const auto find_refused =
        sandbox_.plan.has_engine ? all_refused_datagram_sockets : refused_datagram_sockets;
    for (const std::string& path : TRY(find_refused(*core_.policy, sandbox_.plan.rules))) {
      const auto seen = view_.status(path);
      struct stat real{};
      if (seen && stat(path.c_str(), &real) == 0 && FileId::of(real) == FileId::of(*seen)) return path;
    }
    return std::nullopt;
  }

  Result<> create(const SocketCall& call) {
    const bool is_pair = call.name == "socketpair";
    if (call.int_arg(0) != AF_UNIX) {
      if (is_pair) return call.finish(EOPNOTSUPP);
      return refuse_socket_kind(core_.hosts, call) ? Result<>() : call.proceed();
    }
    if (call.target().context().kept_apart) {
      // A datagram, with its descriptors, needs no connect(). Many such sockets only carry an ioctl().
      auto args = call.args;
      args[1] = (args[1] & (SOCK_NONBLOCK | SOCK_CLOEXEC)) | SOCK_SEQPACKET;
      call.call->replace_with(call.call->site().number, args);
      return {};
    }
    const auto exposed = TRY(reachable_datagram_socket());
    if (!exposed) return call.proceed();
    if (is_pair) return create_stream_pair(call);
    const Ruling ruling{.by = Basis::fallback,
                        .reason = "It appeared after the start, and a new datagram socket could send to it.",
                        .missing = {"allowSockets", *exposed}};
    call.call->refuse(
        core_.hosts.record("unix:" + *exposed, core_.hosts.caller_of(call.target()), ruling).refusal);
    return {};
  }

  // A Unix listener's clients are told who called listen(), so the kernel runs that in the caller. A TCP
  // socket that is slipped in then only goes unpublished.
  Result<> listen(const SocketCall& call) {
    const HeldPtr socket = TRY(HeldSocket::take(call.target(), call.fd()));
    const int fd = socket->fd.get();
    if (!call.call->is_waiting()) return {};
    const bool listens = socket_option<int>(fd, SOL_SOCKET, SO_ACCEPTCONN) == 1;
    const bool is_views = network_.contains(fd);
    if (!is_views && !EngineConnector::serves(call, fd)) return call.finish(listens ? 0 : EINVAL);
    if (!is_views || (socket->family != AF_INET && socket->family != AF_INET6))
      return call.target().context().kept_apart ? connector_.engine().listen(call, socket) : call.proceed();
    if (::listen(fd, call.int_arg(1)) != 0) return call.finish(errno);
    ports_.publish(fd, call.target());
    socket->close();
    return call.succeed();
  }

  Result<> tell_peer(const SocketCall& call) {
    const auto socket = HeldSocket::take(call.target(), call.fd());
    const auto peer = socket ? credentials_.of_peer((*socket)->fd.get()) : std::nullopt;
    if (!peer) return call.proceed();
    // Programs then ask for the pid.
    if (call.int_arg(2) != SO_PEERCRED) return call.finish(ENOPROTOOPT);
    TRY(write_option(call, *peer));
    return call.succeed();
  }

  const SandboxDescription& sandbox_;
  const View& view_;
  OwnNetwork network_;
  LocalHost local_;
  NetworkCore core_;
  PrivateUnixAccess unix_access_;
  PortPublisher ports_{core_, network_};
  UdpForwarder udp_{core_, network_};
  PeerCredentials credentials_;
  PrivateConnector connector_;
};

}  // namespace

Result<std::unique_ptr<NetworkGate>> private_network_gate(const NetworkSetup& setup, Namespaces& namespaces) {
  auto gate = std::make_unique<PrivateGate>(setup, TRY(HostJudge::create(*setup.policy)), namespaces);
  TRY(gate->start());
  return gate;
}

}  // namespace execgate
