#include "launcher/gates/preload/shim_connect.hpp"

#include <netinet/in.h>
#include <poll.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr std::chrono::milliseconds time_for_a_host(100);
constexpr int milliseconds_for_loopback = 2000;
constexpr int max_strangers = 8;

class LoopbackRendezvous : public Rendezvous {
 public:
  explicit LoopbackRendezvous(Fd accepted) : accepted_(std::move(accepted)) {}
  ~LoopbackRendezvous() override {
    const linger reset{1, 0};
    if (accepted_) ::setsockopt(accepted_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  }
  Result<Fd> complete(int /*client*/) override { return std::move(accepted_); }

 private:
  Fd accepted_;
};

class ShortWait : public WaitingCall {
 public:
  ShortWait(EventLoop& loop, WaitingCallPtr call, int client)
      : loop_(loop), call_(std::move(call)), client_(client) {}

  const Target& target() const override { return call_->target(); }
  bool is_waiting() const override { return call_->is_waiting(); }
  void succeed(int64_t value) override { call_->succeed(value); }
  void fail(int code) override { call_->fail(code); }
  void refuse(std::string_view message, int code) override { call_->refuse(message, code); }

  void park(Interruption interruption, std::function<void()> on_abandoned) override {
    call_->park(Interruption::ending_signals, on_abandoned);
    if (interruption != Interruption::any_signal) return;
    const bool relayed = is_ready(client_, POLLOUT);
    deadline_ = loop_.after(relayed ? time_for_a_host : EventLoop::Clock::duration{}, [this, on_abandoned] {
      fail(EINPROGRESS);
      on_abandoned();
    });
  }

 private:
  EventLoop& loop_;
  WaitingCallPtr call_;
  int client_;
  Subscription deadline_;
};

bool reaches_only_ipv6(int client, const SocketAddress& own) {
  if (own.family() != AF_INET6) return false;
  const Address bound = own.endpoint().value_or(Endpoint{}).address;
  return socket_option<int>(client, IPPROTO_IPV6, IPV6_V6ONLY) == 1 ||
         (!bound.is_unspecified() && !bound.is_v4());
}

}  // namespace

Result<RendezvousPtr> begin_loopback_rendezvous(int client, const Endpoint& /*destination*/) {
  const auto own = SocketAddress::of_socket(client);
  const auto any_port = SocketAddress::of({Address::loopback(!reaches_only_ipv6(client, own)), 0});
  const Fd listener = TRY(open_socket(any_port.family(), SOCK_STREAM));
  TRY(checked(::bind(listener.get(), any_port.get(), any_port.size), "bind"));
  TRY(checked(::listen(listener.get(), max_strangers), "listen"));
  const Endpoint place = SocketAddress::of_socket(listener.get()).endpoint().value_or(Endpoint{});
  const int error = start_connect(client, SocketAddress::of(place, own.family()));
  if (error != 0 && error != EINPROGRESS) return system_failure("connect", error);

  pollfd arrival{listener.get(), POLLIN, 0};
  for (int tries = 0; tries < max_strangers && ::poll(&arrival, 1, milliseconds_for_loopback) > 0; ++tries) {
    SocketAddress peer{{}, sizeof peer.storage};
    Fd accepted(::accept4(listener.get(), reinterpret_cast<sockaddr*>(&peer.storage), &peer.size,
                          SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (accepted && peer.endpoint() == SocketAddress::of_socket(client).endpoint()) {
      return std::make_unique<LoopbackRendezvous>(std::move(accepted));
    }
  }
  return fail("the relay cannot be reached over the loopback interface");
}

WaitingCallPtr with_short_wait(EventLoop& loop, WaitingCallPtr call, int client) {
  return std::make_shared<ShortWait>(loop, std::move(call), client);
}

}  // namespace execgate
