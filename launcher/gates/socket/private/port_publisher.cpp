#include "launcher/gates/socket/private/port_publisher.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include "launcher/base/io.hpp"
#include "launcher/kernel/refusal_line.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// The kernel gives no sign that a socket has closed, and a copy of it would keep it open.
constexpr EventLoop::Clock::duration first_look_after = std::chrono::milliseconds(50);
constexpr EventLoop::Clock::duration max_time_between_looks = std::chrono::milliseconds(500);

Result<Fd> open_host_listener(const Endpoint& endpoint) {
  const auto address = SocketAddress::of(endpoint);
  Fd socket = TRY(open_socket(address.family(), SOCK_STREAM));
  TRY(set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1));
  if (address.family() == AF_INET6) TRY(set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1));
  TRY(checked(bind(socket.get(), address.get(), address.size), "bind"));
  TRY(checked(listen(socket.get(), SOMAXCONN), "listen"));
  return socket;
}

}  // namespace

std::vector<Address> PortPublisher::host_addresses_for(int listener, const Endpoint& bound,
                                                       const Target& server) {
  const bool is_open = core_.local.has_address(bound.address) && core_.opens_to_other_hosts(bound, server);
  std::vector addresses{bound.address};
  const bool takes_both =
      bound.address == Address{} && socket_option<int>(listener, IPPROTO_IPV6, IPV6_V6ONLY) == 0;
  if (takes_both) addresses.insert(addresses.begin(), Address::from_v4(INADDR_ANY));
  for (Address& address : addresses) {
    if (!is_open && !address.is_loopback_only()) address = Address::loopback(address.is_v4());
  }
  return addresses;
}

// At all of the addresses or at none, so that `localhost` cannot lead to two servers.
Result<> PortPublisher::listen_on_host(Publication& publication, const std::vector<Address>& addresses,
                                       uint16_t port) {
  std::list<HostListener> listeners;
  for (const Address& address : addresses) {
    auto socket = open_host_listener({address, port});
    const bool lacks_ipv6 =
        !socket && (socket.error().code == EADDRNOTAVAIL || socket.error().code == EAFNOSUPPORT);
    if (lacks_ipv6 && !listeners.empty()) continue;
    if (!socket) return Failure(socket.error());
    port = SocketAddress::of_socket(socket->get()).endpoint().value_or(Endpoint{}).port;
    TRY(core_.local.claim(socket->get()));
    Fd mark = TRY(mark_as_sandboxed(socket->get()));
    const Endpoint& bound = publication.bound;
    const Endpoint inside{bound.address.is_unspecified() ? Address::loopback(address.is_v4()) : bound.address,
                          bound.port};
    listeners.push_back({std::move(*socket), std::move(mark), inside});
    TRY(watch(listeners.back()));
  }
  publication.listeners = std::move(listeners);
  publication.host_port = port;
  return {};
}

void PortPublisher::publish(int listener, const Target& server) {
  const Endpoint bound = SocketAddress::of_socket(listener).endpoint().value_or(Endpoint{});
  const ino_t inode =
      status_of(listener).transform([](const struct stat& status) { return status.st_ino; }).value_or(0);
  if (ports_.contains(bound.port)) drop_closed(bound.port);
  uint16_t preferred = bound.port;
  for (auto [entry, end] = ports_.equal_range(bound.port); entry != end; ++entry) {
    if (entry->second.bound == bound) return void(entry->second.servers.insert(inode));
    if (entry->second.host_port != 0) preferred = entry->second.host_port;
  }
  Publication& publication = ports_.emplace(bound.port, Publication{bound, {inode}})->second;
  if (!next_sweep_) schedule_sweep(first_look_after);

  const auto addresses = host_addresses_for(listener, bound, server);
  auto listening = listen_on_host(publication, addresses, preferred);
  if (listening) return;
  const Error first = listening.error();
  constexpr int max_tries = 8;  // the port that the kernel picks may be taken in the other family
  for (int tries = 0; !listening && tries < max_tries; ++tries)
    listening = listen_on_host(publication, addresses, 0);
  write_for(server, listening
                        ? fmt::format("execgate: port {} is {} on this host, so the server is at "
                                      "localhost:{} outside the sandbox\n",
                                      bound.port, first.code == EADDRINUSE ? "taken" : "not available",
                                      publication.host_port)
                        : fmt::format("execgate: port {} cannot be reached from outside the sandbox: {}\n",
                                      bound.port, listening.error().message));
}

// The supervisor's own listeners inside, which stand in for other hosts, do not count.
Result<bool> PortPublisher::listens_at(const Endpoint& endpoint) {
  if (!ports_.contains(endpoint.port)) return false;
  const bool is_here = network_.has_address(endpoint.address) || core_.local.has_address(endpoint.address);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ListedSocket& socket :
         TRY(network_.diag().tcp_sockets(family, 1U << TCP_LISTEN, endpoint.port))) {
      const auto [first, end] = ports_.equal_range(endpoint.port);
      const auto has_it = [&](const auto& entry) { return entry.second.servers.contains(socket.inode); };
      if (is_here && socket.could_answer(endpoint.address) && std::any_of(first, end, has_it)) return true;
    }
  }
  return false;
}

Result<> PortPublisher::watch(HostListener& listener) {
  listener.watch = TRY(
      core_.loop.watch(listener.socket.get(), EPOLLIN, [this, &listener](uint32_t) { accept(listener); }));
  return {};
}

void PortPublisher::accept(HostListener& listener) {
  Fd outside(accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (outside) {
    std::ignore = carry_inside(std::move(outside), listener.inside);
  } else if (errno == EMFILE || errno == ENFILE) {
    listener.watch = {};  // until the next sweep
  }
}

Result<> PortPublisher::carry_inside(Fd outside, const Endpoint& inside) {
  const auto address = SocketAddress::of(inside);
  Fd client = TRY(network_.open_socket(address.family(), SOCK_STREAM));
  // A server may trust loopback, so another host must not pass for it.
  const auto peer = SocketAddress::of_peer(outside.get()).endpoint();
  if (!peer) return system_failure("accept", ECONNABORTED);
  if (!peer->address.is_loopback()) {
    auto source = SocketAddress::of({peer->address, 0});
    if (source.family() == AF_INET6)
      reinterpret_cast<sockaddr_in6&>(source.storage).sin6_scope_id = loopback_index;
    TRY(checked(bind(client.get(), source.get(), source.size), "bind"));
  }
  if (connect(client.get(), address.get(), address.size) != 0 && errno != EINPROGRESS)
    return system_failure("connect");
  return core_.relay.carry(
      {.client = std::move(client), .upstream = std::move(outside), .destination = Destination::of(inside)});
}

void PortPublisher::drop_closed(uint16_t port) {
  std::set<ino_t> listening;
  for (const int family : {AF_INET, AF_INET6}) {
    const auto sockets = network_.diag().tcp_sockets(family, 1U << TCP_LISTEN, port);
    if (!sockets) return;
    for (const ListedSocket& socket : *sockets) listening.insert(socket.inode);
  }
  for (auto& [its_port, publication] : ports_) {
    if (port == 0 || port == its_port)
      std::erase_if(publication.servers, [&](ino_t inode) { return !listening.contains(inode); });
  }
  std::erase_if(ports_, [](const auto& entry) { return entry.second.servers.empty(); });
}

void PortPublisher::schedule_sweep(EventLoop::Clock::duration delay) {
  next_sweep_ = core_.loop.after(delay, [this, delay] {
    drop_closed();
    for (auto& [port, publication] : ports_) {
      for (HostListener& listener : publication.listeners) {
        if (!listener.watch) std::ignore = watch(listener);
      }
    }
    if (ports_.empty()) {
      next_sweep_ = {};
    } else {
      schedule_sweep(std::min(2 * delay, max_time_between_looks));
    }
  });
}

}  // namespace execgate
