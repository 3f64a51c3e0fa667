#include "launcher/gates/socket/network_gate.hpp"

#include <netinet/in.h>
#include <sys/ioctl.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/socket_dispatch.hpp"
#include "launcher/gates/socket/sockets/multiplexed_call.hpp"

namespace execgate {
namespace {

// A stream socket cannot connect anew without the supervisor. Any other kind could send anywhere.
Result<> vet_inherited_socket(int fd) {
  const auto option = [fd](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
  };
  const int type = option(SO_TYPE);
  if (type < 0) return {};
  const int family = option(SO_DOMAIN);
  const bool tcp = (family == AF_INET || family == AF_INET6) && option(SO_PROTOCOL) == IPPROTO_TCP;
  if ((type == SOCK_STREAM || type == SOCK_SEQPACKET) && (tcp || family == AF_UNIX)) return {};
  return fail("descriptor {} is a socket that could send anywhere; give the command a pipe or a file", fd);
}

class SocketGate : public NetworkGate {
 public:
  SocketGate(const GateServices& services, UnixAccess::Rules sockets, HostJudge rules, ProxySettings proxies,
             Credentials& credentials)
      : proxies_(std::move(proxies)),
        hosts_(services, std::move(rules)),
        local_(services),
        names_(services.loop, hosts_, local_, proxies_, credentials),
        held_(services),
        unix_access_(hosts_, local_, std::move(sockets)),
        router_(services.loop, hosts_, local_, names_, proxies_, credentials),
        relay_(credentials),
        dns_(services.loop, names_),
        connector_({services.loop, hosts_, names_, router_, relay_, dns_}, held_, local_, unix_access_),
        post_(services.loop, hosts_, local_, names_, held_),
        datagrams_(services.loop, hosts_, held_, unix_access_, post_),
        dispatch_(hosts_, held_, local_, connector_, datagrams_) {
    const auto dispatch = [this](const CallPtr& call) { return dispatch_.handle(call); };
    services.listener.on(Gate::socket, dispatch);
    services.listener.on(Gate::socketcall, unfold_socketcall);
  }

 private:
  ProxySettings proxies_;
  HostArbiter hosts_;
  LocalHost local_;
  NameService names_;
  HeldSockets held_;
  UnixAccess unix_access_;
  Router router_;
  NetworkRelay relay_;
  DnsStreams dns_;
  Connector connector_;
  DatagramPost post_;
  DatagramCalls datagrams_;
  SocketDispatch dispatch_;
};

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

}  // namespace

Result<Ruling> check_host(const Policy& policy, const std::string& target) {
  constexpr uint16_t https_port = 443;
  std::string_view text = target;
  // A host may be called "udp" or "unix", but then only its port follows.
  const bool prefixed = !Destination::parse(text);
  if (prefixed && remove_prefix(text, "socket:")) return Ruling{.by = Basis::rule};
  if (prefixed && remove_prefix(text, "unix:")) {
    const std::string place = real_path(std::string(text)).value_or(std::string(text));
    struct stat status{};
    stat(place.c_str(), &status);
    return UnixAccess::judge({policy.allow_sockets, [](const std::string&) { return false; }}, place, status);
  }
  const bool any_port = prefixed && remove_prefix(text, "dns:");
  const Transport transport = prefixed && remove_prefix(text, "udp:") ? Transport::udp : Transport::tcp;
  auto destination = Destination::parse(text);
  if (!destination) return fail("{}: {}", shell_quoted(target), destination.error().message);
  if (destination->port == 0 && !any_port) destination->port = https_port;
  return TRY(HostJudge::create(policy)).judge(*destination, Standing{}, transport);
}

Result<std::unique_ptr<NetworkGate>> NetworkGate::create(const GateServices& services, const Policy& policy,
                                                         const SandboxDescription& sandbox,
                                                         Credentials& credentials) {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) TRY(vet_inherited_socket(fd));
  auto proxies = sandbox.proxies;
  UnixAccess::Rules sockets{policy.allow_sockets,
                            [&sandbox](const std::string& path) { return sandbox.may_write_on_host(path); }};
  return std::make_unique<SocketGate>(services, std::move(sockets), TRY(HostJudge::create(policy)),
                                      std::move(proxies), credentials);
}

}  // namespace execgate
