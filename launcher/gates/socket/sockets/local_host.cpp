#include "launcher/gates/socket/sockets/local_host.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/kernel/socket_address.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// A supervisor's descriptors cannot be looked at, so it marks each listener that it keeps for its sandbox
// with a Unix socket of this name. A false mark only closes a port to sandboxes.
SocketAddress mark_of(ino_t listener) {
  return SocketAddress::of_unix(std::string(1, '\0') + fmt::format("execgate/listener/{}", listener));
}

bool is_marked(ino_t listener) {
  const auto probe = open_socket(AF_UNIX, SOCK_DGRAM);
  return !probe || start_connect(probe->get(), mark_of(listener)) != ECONNREFUSED;
}

}  // namespace

Result<Fd> mark_as_sandboxed(int listener) {
  const SocketAddress name = mark_of(TRY(status_of(listener)).st_ino);
  Fd mark = TRY(open_socket(AF_UNIX, SOCK_DGRAM));
  TRY(checked(bind(mark.get(), name.get(), name.size), "bind"));
  TRY(checked(shutdown(mark.get(), SHUT_RD), "shutdown"));
  return mark;
}

Result<> LocalHost::claim(int fd) {
  if (own_cookies_.size() >= forget_at_) TRY(forget_closed());
  const auto cookie = socket_option<uint64_t>(fd, SOL_SOCKET, SO_COOKIE);
  if (!cookie) return system_failure("SO_COOKIE");
  own_cookies_.insert(*cookie);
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

Result<ListedSockets> LocalHost::tcp_listeners(int family, uint16_t port) {
  return diag_.tcp_sockets(family, 1U << TCP_LISTEN, port);
}

Result<ListedSockets> LocalHost::listeners_at(const Endpoint& endpoint) {
  ListedSockets listeners;
  const bool is_here = has_address(endpoint.address);
  if (!are_addresses_known() && !endpoint.address.is_loopback())
    return fail("cannot list this host's addresses");
  if (endpoint.port == 0 || !is_here) return listeners;
  for (const int family : {AF_INET, AF_INET6}) {
    if (family == AF_INET && !endpoint.address.is_v4()) continue;
    for (auto& listener : TRY(tcp_listeners(family, endpoint.port))) {
      if (listener.could_answer(endpoint.address)) listeners.push_back(std::move(listener));
    }
  }
  return listeners;
}

bool LocalHost::is_in_another_run(const ListedSocket& listener) {
  if (own_cookies_.contains(listener.cookie)) return false;
  if (is_marked(listener.inode)) return true;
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

Result<EndpointFacts::Listener> LocalHost::who_listens_at(const Endpoint& endpoint) {
  using enum EndpointFacts::Listener;
  const ListedSockets listeners = TRY(listeners_at(endpoint));
  if (listeners.empty()) return none;
  if (are_own(listeners)) return own;
  return std::ranges::any_of(listeners, [this](const auto& listener) { return is_in_another_run(listener); })
             ? other_run
             : other_program;
}

}  // namespace execgate
