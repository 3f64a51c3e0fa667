#include "launcher/gates/socket/sockets/local_host.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "engine/hosts/host_judge.hpp"
#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/kernel/socket_address.hpp"

namespace execgate {
namespace {

// Seen from a container, the host is the gateway. Unreadable routes count as a yes.
bool is_gateway(const Address& address) {
  constexpr size_t most_routes_text = 16 << 20;
  const auto routes =
      read_file(address.is_v4() ? "/proc/net/route" : "/proc/net/ipv6_route", most_routes_text);
  std::string hex;
  for (const uint8_t byte : address.bytes) hex += fmt::format("{:02x}", byte);
  const auto needle =
      address.is_v4() ? fmt::format("\t{:08X}\t0003\t", htonl(address.v4())) : fmt::format(" 00 {} ", hex);
  return !routes || routes->find(needle) != std::string::npos;
}

bool could_answer(const ListedSocket& listener, const Address& address) {
  if (!listener.address.is_unspecified()) return listener.address == address;
  return address.is_v4() ? !listener.v6_only : !listener.address.is_v4();
}

}  // namespace

Result<> LocalHost::claim(int fd) {
  if (own_cookies_.size() >= forget_at_) TRY(forget_closed());
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  TRY(checked(getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size), "SO_COOKIE"));
  own_cookies_.insert(cookie);
  return {};
}

// The newest stay, since their calls to listen() may not have run yet.
Result<> LocalHost::forget_closed() {
  std::vector<uint64_t> cookies(own_cookies_.begin(), own_cookies_.end());
  std::ranges::sort(cookies);
  std::unordered_set<uint64_t> kept(cookies.end() - static_cast<ptrdiff_t>(cookies.size() / 4),
                                    cookies.end());
  const auto keep = [&](const ListedSockets& sockets) {
    for (const auto& socket : sockets) {
      if (own_cookies_.contains(socket.cookie)) kept.insert(socket.cookie);
    }
  };
  keep(TRY(diag_.unix_sockets(SocketDiag::any_state)));
  for (const int family : {AF_INET, AF_INET6}) keep(TRY(diag_.tcp_sockets(family, 1U << TCP_LISTEN)));
  own_cookies_ = std::move(kept);
  forget_at_ = std::max(forget_at_, 2 * own_cookies_.size());
  return {};
}

bool LocalHost::are_own(const ListedSockets& sockets) const {
  const auto is_own = [this](const ListedSocket& socket) { return own_cookies_.contains(socket.cookie); };
  return !sockets.empty() && std::ranges::all_of(sockets, is_own);
}

const std::vector<Address>& LocalHost::addresses() {
  const auto now = EventLoop::Clock::now();
  ifaddrs* list = nullptr;
  if (now < addresses_expire_) return addresses_;
  addresses_known_ = getifaddrs(&list) == 0;
  if (!addresses_known_) return addresses_;
  addresses_expire_ = now + std::chrono::seconds(1);
  addresses_.clear();
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if (family != AF_INET && family != AF_INET6) continue;
    SocketAddress address = SocketAddress::of({}, family);
    std::memcpy(&address.storage, entry->ifa_addr, address.size);
    addresses_.push_back(address.endpoint()->address);
  }
  freeifaddrs(list);
  return addresses_;
}

bool LocalHost::has_address(const Address& address) {
  return address.is_loopback() || std::ranges::count(addresses(), address) > 0;
}

bool LocalHost::has_ipv4() {
  const auto is_outward = [](const Address& address) { return address.is_v4() && !address.is_loopback(); };
  return std::ranges::any_of(addresses(), is_outward);
}

Result<ListedSockets> LocalHost::tcp_listeners(int family, uint16_t port) {
  return diag_.tcp_sockets(family, 1U << TCP_LISTEN, port);
}

Result<ListedSockets> LocalHost::listeners_at(const Endpoint& endpoint) {
  ListedSockets listeners;
  const bool is_here = has_address(endpoint.address);
  if (!addresses_known_ && !endpoint.address.is_loopback()) return fail("cannot list this host's addresses");
  if (endpoint.port == 0 || !is_here) return listeners;
  for (const int family : {AF_INET, AF_INET6}) {
    if (family == AF_INET && !endpoint.address.is_v4()) continue;
    for (auto& listener : TRY(tcp_listeners(family, endpoint.port))) {
      if (could_answer(listener, endpoint.address)) listeners.push_back(std::move(listener));
    }
  }
  return listeners;
}

bool LocalHost::is_in_another_run(const ListedSocket& listener) {
  if (own_cookies_.contains(listener.cookie)) return false;
  if (in_another_run_.size() >= forget_at_) in_another_run_.clear();
  if (const auto known = in_another_run_.find(listener.cookie); known != in_another_run_.end())
    return known->second;
  const auto processes = all_processes();
  if (processes.empty()) return true;  // /proc could not be read
  std::set<ino_t> unseen{listener.inode};
  for (const pid_t process : processes) {
    if (!Lineages::is_in_any_run(process) || services_.lineages.is_inside(process)) continue;
    cross_off_open_sockets(Target(process, {.identity = true}), unseen);
  }
  return in_another_run_[listener.cookie] = unseen.empty();
}

std::optional<Ruling> LocalHost::objection(const Endpoint& endpoint, const ListedSockets& listeners) {
  if (are_own(listeners)) return std::nullopt;
  if (is_docker_port(endpoint.port) && (has_address(endpoint.address) || is_gateway(endpoint.address))) {
    return container_daemon_ruling();
  }
  if (std::ranges::none_of(listeners, [this](const auto& listener) { return is_in_another_run(listener); })) {
    return std::nullopt;
  }
  return Ruling{.by = Basis::rule, .reason = "Another sandbox listens there, and no rule opens it."};
}

}  // namespace execgate
