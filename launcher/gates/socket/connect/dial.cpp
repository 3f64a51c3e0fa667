#include "launcher/gates/socket/connect/dial.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

class Dialler : public std::enable_shared_from_this<Dialler> {
 public:
  Dialler(EventLoop& loop, Target owner, const std::vector<Endpoint>& endpoints, OnDialled on_dialled)
      : loop_(loop), owner_(std::move(owner)), on_dialled_(std::move(on_dialled)) {
    // The families take turns, so that a broken one costs one head start.
    std::array<std::vector<Endpoint>, 2> families;
    for (const auto& endpoint : endpoints) families[endpoint.address.is_v4() ? 0 : 1].push_back(endpoint);
    for (size_t turn = 0; tries_.size() < endpoints.size(); ++turn) {
      for (const auto& family : families) {
        if (turn < family.size()) tries_.push_back({family[turn]});
      }
    }
  }

  void try_next() {
    constexpr std::chrono::milliseconds head_start(250);
    const auto self = shared_from_this();
    timer_ = {};
    if (started_ == tries_.size()) return;
    Try& attempt = tries_[started_++];
    if (const auto begun = begin(attempt); !begun) return conclude(attempt, begun.error().code);
    if (is_ready(attempt.socket.get(), POLLOUT))
      return conclude(attempt, take_socket_error(attempt.socket.get()));
    auto watch = loop_.watch(attempt.socket.get(), EPOLLOUT, [this, &attempt](uint32_t) {
      conclude(attempt, take_socket_error(attempt.socket.get()));
    });
    if (!watch) return conclude(attempt, ENOMEM);
    attempt.watch = std::move(*watch);
    timer_ = loop_.after(head_start, [this] { try_next(); });
  }

 private:
  struct Try {
    Endpoint endpoint;
    Fd socket{};
    Subscription watch{};
  };

  Result<> begin(Try& attempt) const {
    const auto address = SocketAddress::of(attempt.endpoint);
    const auto acting = TRY(owner_.act_as());
    attempt.socket = TRY(open_socket(address.family(), SOCK_STREAM));
    if (connect(attempt.socket.get(), address.get(), address.size) == 0 || errno == EINPROGRESS) return {};
    return system_failure("connect");
  }

  void conclude(Try& attempt, int error) {
    const auto self = shared_from_this();
    attempt.watch = {};
    Fd socket = std::move(attempt.socket);
    if (error == 0) {
      timer_ = {};
      tries_.clear();
      return on_dialled_(std::move(socket));
    }
    // A refusal says more than a family that has no route.
    if (first_error_ == 0 || error == ECONNREFUSED) first_error_ = error;
    if (++failed_ < tries_.size()) return try_next();
    on_dialled_(system_failure("connect", first_error_));
  }

  EventLoop& loop_;
  Target owner_;
  OnDialled on_dialled_;
  std::vector<Try> tries_;
  size_t started_ = 0, failed_ = 0;
  int first_error_ = 0;
  Subscription timer_;
};

struct Tunnel : std::enable_shared_from_this<Tunnel> {
  Fd socket;
  OnDialled on_dialled;
  std::string target, reply;
  Subscription watch, timer;

  void conclude(Result<Fd> result) {
    const auto self = shared_from_this();
    on_dialled(std::move(result));
  }
  void stop_waiting() { watch = {}, timer = {}; }
  void give_up(std::string_view cause) {
    stop_waiting();
    conclude(fail("the company proxy {}", cause));
  }

  // A byte at a time, since what follows the reply is the host's.
  void receive() {
    constexpr size_t longest_reply = 16 << 10;
    while (!reply.ends_with("\r\n\r\n")) {
      char byte = 0;
      const ssize_t size = recv(socket.get(), &byte, 1, 0);
      if (size < 0 && errno == EAGAIN) return;
      if (size <= 0 || reply.size() > longest_reply) return give_up("closed the connection");
      reply += byte;
    }
    const auto status = reply.substr(reply.find(' ') + 1, 3);
    if (status == "407") return give_up("answered 407. It needs a valid USER:PASSWORD@ in its URL.");
    if (!reply.starts_with("HTTP/1.") || !status.starts_with('2')) {
      return give_up(
          fmt::format("answered {}. To connect directly, add {} to NO_PROXY.", printable(status), target));
    }
    stop_waiting();
    conclude(std::move(socket));
  }
};

}  // namespace

Subscription dial(EventLoop& loop, const Target& owner, const std::vector<Endpoint>& endpoints,
                  OnDialled on_dialled) {
  auto dialler = std::make_shared<Dialler>(loop, owner, endpoints, std::move(on_dialled));
  dialler->try_next();
  return Subscription([dialler] {});
}

Subscription open_tunnel(EventLoop& loop, Fd socket, const Proxy& proxy, const Destination& destination,
                         OnDialled on_dialled) {
  const auto tunnel = std::make_shared<Tunnel>();
  tunnel->socket = std::move(socket);
  tunnel->target = destination.text();
  tunnel->on_dialled = std::move(on_dialled);
  const auto request =
      fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", tunnel->target, proxy.headers);
  auto watch = loop.watch(tunnel->socket.get(), EPOLLIN, [raw = tunnel.get()](uint32_t) { raw->receive(); });
  if (!watch ||
      send(tunnel->socket.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
    tunnel->give_up("could not be written to");
    return {};
  }
  tunnel->watch = std::move(*watch);
  tunnel->timer =
      loop.after(std::chrono::minutes(2), [raw = tunnel.get()] { raw->give_up("did not answer"); });
  return Subscription([tunnel] {});
}

}  // namespace execgate
