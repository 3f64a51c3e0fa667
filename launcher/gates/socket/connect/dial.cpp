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

}  // namespace

Subscription dial(EventLoop& loop, const Target& owner, const std::vector<Endpoint>& endpoints,
                  OnDialled on_dialled) {
  auto dialler = std::make_shared<Dialler>(loop, owner, endpoints, std::move(on_dialled));
  dialler->try_next();
  return Subscription([dialler] {});
}

}  // namespace execgate
