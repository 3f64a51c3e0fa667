#include "launcher/gates/socket/private/udp_forwarder.hpp"

#include <sys/epoll.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/kernel/refusal_line.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr size_t max_udp_peers = 256;

// In either family; none where the kernel does not say.
ListedSockets udp_sockets_on(SocketDiag& diag, uint16_t port) {
  ListedSockets all;
  for (const int family : {AF_INET, AF_INET6})
    std::ranges::copy(diag.udp_sockets(family, port).value_or(ListedSockets{}), std::back_inserter(all));
  return all;
}

}  // namespace

Result<> UdpForwarder::start() {
  TRY(tap_.open());
  core_.policy.on_change([this] { std::ignore = tap_.see_loopback(!core_.policy->allow_udp.empty()); });
  return tap_.see_loopback(!core_.policy->allow_udp.empty());
}

Result<> UdpForwarder::note_connect(int socket, const Target& target) {
  const auto source = SocketAddress::of_socket(socket).endpoint();
  const auto peer = SocketAddress::of_peer(socket).endpoint();
  if (!source || !peer) return {};
  const Caller caller = core_.hosts.caller_of(target);
  senders_[source->port] = {TRY(status_of(socket)).st_ino, caller};
  if (peer->port == dns_port || (core_.udp.allows(*peer, caller) && leaves_sandbox(*peer, caller)))
    stand_in_for(*peer);
  return tap_.see_loopback(!core_.policy->allow_udp.empty());
}

// Where no socket takes a datagram, the kernel tells its sender that the port is closed. That is the right
// answer only to one that is refused. False where the sandbox has a socket there itself.
bool UdpForwarder::stand_in_for(const Endpoint& destination) {
  if (stand_ins_.contains(destination)) return true;
  if (stand_ins_.size() >= max_udp_peers) stand_ins_.clear();
  const auto address = SocketAddress::of(destination);
  auto socket = network_.open_socket(address.family(), SOCK_DGRAM);
  if (!socket || !set_option(socket->get(), SOL_SOCKET, SO_RCVBUF, 0)) return true;
  const bool is_remote = !network_.has_address(destination.address);
  std::ignore = set_option(socket->get(), SOL_SOCKET, SO_REUSEADDR, is_remote ? 1 : 0);
  if (bind(socket->get(), address.get(), address.size) != 0) return is_remote;
  stand_ins_[destination] = std::move(*socket);
  return true;
}

// The sandbox's own addresses are the host's too. They lead out only by a rule, to a port that the host
// serves.
bool UdpForwarder::leaves_sandbox(const Endpoint& destination, const Caller& caller) {
  if (destination.address.is_multicast()) return false;
  if (!network_.has_address(destination.address)) return true;
  if (!core_.udp.allows(destination, caller)) return false;
  return stand_ins_.contains(destination) ||
         (!udp_sockets_on(core_.local.diag(), destination.port).empty() && stand_in_for(destination));
}

Caller UdpForwarder::find_holder(ino_t inode) const {
  std::set unseen{inode};
  for (const pid_t process : all_processes()) {
    if (!core_.services.lineages.is_inside(process)) continue;
    const Target target(process, core_.services.listener.context());
    cross_off_open_sockets(target, unseen);
    if (unseen.empty()) return core_.hosts.caller_of(target);
  }
  return Caller::unknown();
}

// A port may have changed hands, so the hosts that only one command may reach are never lent unchecked.
Caller UdpForwarder::sender_at(uint16_t port, bool must_be_certain) {
  Sender& sender = senders_[port];
  const bool is_known = sender.caller.lineage != nullptr;
  const auto has_own_hosts = [](const Standing& standing) {
    return !standing.network.empty() || !standing.approved_hosts.empty();
  };
  if (is_known && !must_be_certain && !has_own_hosts(sender.caller.standing())) return sender.caller;
  const ListedSockets sockets = udp_sockets_on(network_.diag(), port);
  if (sockets.size() != 1) return sender.caller = Caller::unknown(sender.caller.process);
  if (sockets[0].inode != sender.inode) sender = {sockets[0].inode, find_holder(sockets[0].inode)};
  return sender.caller;
}

void UdpForwarder::take(const TappedDatagram& datagram) {
  const Endpoint& destination = datagram.destination;
  if (destination.port == dns_port) return answer_dns(datagram);
  if (!leaves_sandbox(destination, Caller::unknown())) return;
  const auto outlet = outlets_.lower_bound({datagram.source, 0});
  const bool has_sent = outlet != outlets_.end() && outlet->first.first == datagram.source;
  const Caller caller = sender_at(datagram.source.port, !has_sent);
  core_.udp.admit(destination, caller,
                  [this, alive = std::weak_ptr(self_), datagram, caller](const SendOutcome& outcome,
                                                                         const std::vector<Endpoint>& real) {
                    if (alive.expired()) return;
                    if (!outcome.refusal.empty())
                      write_for(Target(caller.process, core_.services.listener.context()),
                                fmt::format("execgate: {}\n", outcome.refusal));
                    if (std::ranges::any_of(
                            real, [&](const Endpoint& each) { return send_out(datagram, each).has_value(); }))
                      stand_in_for(datagram.destination);
                  });
}

void UdpForwarder::answer_dns(const TappedDatagram& datagram) {
  const auto query = DnsQuery::parse(datagram.bytes);
  if (!query || !stand_in_for(datagram.destination)) return;
  const TappedDatagram back{datagram.destination, datagram.source, ""};
  core_.names.answer(*query, sender_at(datagram.source.port, false),
                     [this, alive = std::weak_ptr(self_), back, query](std::string reply) {
                       if (!alive.expired())
                         tap_.send({back.source, back.destination, query->fit_datagram(std::move(reply))});
                     });
}

Result<> UdpForwarder::send_out(const TappedDatagram& datagram, const Endpoint& real) {
  const auto address = SocketAddress::of(real);
  const std::pair key(datagram.source, address.family());
  if (!outlets_.contains(key)) {
    const auto last_use = [](const auto& entry) { return entry.second.last_used; };
    if (outlets_.size() >= max_udp_peers) outlets_.erase(std::ranges::min_element(outlets_, {}, last_use));
    Outlet fresh{TRY(open_socket(address.family(), SOCK_DGRAM))};
    fresh.watch = TRY(core_.loop.watch(
        fresh.socket.get(), EPOLLIN, [this, key](uint32_t) { receive_reply(key.first, outlets_.at(key)); }));
    outlets_.emplace(key, std::move(fresh));
  }
  Outlet& outlet = outlets_.at(key);
  outlet.last_used = EventLoop::Clock::now();
  if (outlet.correspondents.size() >= max_udp_peers * max_udp_peers) outlet.correspondents.clear();
  outlet.correspondents[real] = datagram.destination;
  return checked(sendto(outlet.socket.get(), datagram.bytes.data(), datagram.bytes.size(), 0, address.get(),
                        address.size),
                 "sendto");
}

void UdpForwarder::receive_reply(const Endpoint& inside, Outlet& outlet) {
  auto reply = receive_datagram(outlet.socket.get());
  if (!reply) return;
  const auto known = outlet.correspondents.find(reply->first);
  if (known != outlet.correspondents.end()) tap_.send({known->second, inside, std::move(reply->second)});
}

}  // namespace execgate
