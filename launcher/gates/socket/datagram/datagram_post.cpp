#include "launcher/gates/socket/datagram/datagram_post.hpp"

#include <netinet/in.h>
#include <sys/epoll.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr size_t max_correspondents = 4096;

Endpoint bound_endpoint(const DatagramSocket& socket) {
  return SocketAddress::of_socket(socket.real.get()).endpoint().value_or(Endpoint{});
}

Endpoint with_host_for_unspecified(const Endpoint& endpoint) {
  return {endpoint.address.as_destination(), endpoint.port};
}

// A connected socket hears only its peer.
void deliver_udp(DatagramSocket& socket, const Endpoint& source, std::string_view bytes) {
  if (socket.peer && with_host_for_unspecified(*socket.peer->endpoint()) != source) return;
  socket.deliver(SocketAddress::of(source, socket.family), bytes);
}

void receive_from_outside(DatagramSocket& socket) {
  const auto reply = receive_datagram(socket.real.get());
  const auto known = reply ? socket.correspondents.find(reply->first) : socket.correspondents.end();
  if (known != socket.correspondents.end())
    deliver_udp(socket, with_host_for_unspecified(*known->second.endpoint()), reply->second);
}

}  // namespace

Result<> DatagramPost::ensure_port(const DatagramPtr& socket) {
  if (socket->bound) return {};
  const auto any = SocketAddress::of({}, socket->family);
  TRY(checked(bind(socket->real.get(), any.get(), any.size), "bind"));
  note_port(socket);
  return {};
}

void DatagramPost::note_port(const DatagramPtr& socket) {
  if (ports_.size() >= prune_at_) {
    std::erase_if(ports_, [](const auto& entry) { return entry.second.expired(); });
    prune_at_ = std::max(prune_at_, 2 * ports_.size());
  }
  held_.note_bound(*socket);
  ports_.emplace(bound_endpoint(*socket).port, socket);
}

Endpoint DatagramPost::source_towards(const DatagramSocket& socket, const Endpoint& peer) {
  Endpoint source = bound_endpoint(socket);
  if (!source.address.is_unspecified()) return source;
  // Connecting a datagram socket picks a route and sends nothing.
  const auto address = SocketAddress::of(peer);
  const auto probe = open_socket(address.family(), SOCK_DGRAM);
  const bool routed = probe && start_connect(probe->get(), address) == 0;
  source.address = routed ? SocketAddress::of_socket(probe->get()).endpoint().value_or(source).address
                          : Address::loopback(peer.address.is_v4());
  return source;
}

// The newest wins, as an older one on the same port may be closed and not yet swept.
DatagramPtr DatagramPost::own_socket_at(const Endpoint& endpoint) {
  DatagramPtr found;
  for (auto [entry, end] = ports_.equal_range(endpoint.port); entry != end; ++entry) {
    const auto socket = entry->second.lock();
    if (!socket) continue;
    const Address bound = bound_endpoint(*socket).address;
    const bool takes_any = bound.is_unspecified() && (endpoint.address.is_v4() || !bound.is_v4());
    if ((bound == endpoint.address || takes_any) && core_.local.has_address(endpoint.address)) found = socket;
  }
  return found;
}

Result<SendOutcome> DatagramPost::send_udp(const DatagramPtr& socket, const Datagram& datagram,
                                           const Caller& caller) {
  const Endpoint endpoint = with_host_for_unspecified(*datagram.address.endpoint());
  if (endpoint.port == 0) return SendOutcome{EINVAL};
  TRY(ensure_port(socket));
  if (const auto receiver = own_socket_at(endpoint)) {
    deliver_udp(*receiver, source_towards(*socket, endpoint), datagram.bytes);
    return SendOutcome{};
  }
  if (endpoint.port == dns_port) {
    answer_dns(socket, datagram, caller);
    return SendOutcome{};
  }
  // A datagram that waits for its name's address is taken for sent.
  const auto outcome = std::make_shared<SendOutcome>();
  core_.udp.admit(endpoint, caller,
                  [=, this, weak = std::weak_ptr(socket)](const SendOutcome& admitted,
                                                          const std::vector<Endpoint>& real) {
                    *outcome = admitted;
                    const auto sender = weak.lock();
                    for (const Endpoint& each : real) {
                      if (!sender || (sender->family == AF_INET && !each.address.is_v4())) continue;
                      const auto sent = send_out(sender, each, datagram);
                      outcome->error = sent ? 0 : sent.error().code;
                      if (sent) return;
                    }
                  });
  return *outcome;
}

void DatagramPost::answer_dns(const DatagramPtr& socket, const Datagram& datagram, const Caller& caller) {
  const auto query = DnsQuery::parse(datagram.bytes);
  if (!query) return;
  const Endpoint server = with_host_for_unspecified(*datagram.address.endpoint());
  core_.names.answer(*query, caller, [weak = std::weak_ptr(socket), server, query](std::string reply) {
    if (const auto client = weak.lock()) deliver_udp(*client, server, query->fit_datagram(std::move(reply)));
  });
}

Result<> DatagramPost::send_out(const DatagramPtr& socket, const Endpoint& endpoint,
                                const Datagram& datagram) {
  if (!socket->real_watch) {
    socket->real_watch = TRY(core_.loop.watch(
        socket->real.get(), EPOLLIN, [raw = socket.get()](uint32_t) { receive_from_outside(*raw); }));
  }
  if (socket->correspondents.size() >= max_correspondents) socket->correspondents.clear();
  socket->correspondents[endpoint] = datagram.address;
  const auto address = SocketAddress::of(endpoint, socket->family);
  return checked(sendto(socket->real.get(), datagram.bytes.data(), datagram.bytes.size(), MSG_NOSIGNAL,
                        address.get(), address.size),
                 "sendto");
}

int DatagramPost::send_unix(const DatagramSocket& socket, const UnixPeer& peer, std::string_view bytes) {
  if (peer.own.empty()) {
    const ssize_t sent = sendto(socket.real.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL,
                                peer.address.get(), peer.address.size);
    return sent < 0 ? errno : 0;
  }
  const auto receiver = std::dynamic_pointer_cast<DatagramSocket>(held_.find(peer.own.front().inode));
  if (!receiver) return ECONNREFUSED;
  const auto source = SocketAddress::of_socket(socket.fd.get());
  return receiver->deliver(source.unix_name().empty() ? SocketAddress{} : source, bytes) ? 0 : EAGAIN;
}

}  // namespace execgate
