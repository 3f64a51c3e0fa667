#include "launcher/gates/socket/sockets/socket_call.hpp"

namespace execgate {

SocketCall::SocketCall(CallPtr trapped) : call(std::move(trapped)), name(call->name()) {
  for (size_t i = 0; i < args.size(); ++i) args[i] = call->arg(i);
}

Result<> SocketCall::proceed() const {
  call->proceed();
  return {};
}

Result<> SocketCall::succeed(int64_t value) const {
  call->succeed(value);
  return {};
}

Result<> SocketCall::finish(int error) const {
  if (error == 0) return succeed();
  call->fail(error);
  return {};
}

Result<> Retries::later(const CallPtr& call, Listener::Handler handler) {
  constexpr std::chrono::milliseconds pause(10);
  const bool parked = timers_.contains(call.get());
  timers_[call.get()] = loop_.after(pause, [this, call, handler = std::move(handler)] {
    const auto [self, retried, retry] = std::tuple(this, call, handler);  // these outlive the timer
    self->timers_[retried.get()] = {};
    Listener::handle(retried, retry);
    if (!self->timers_[retried.get()]) self->timers_.erase(retried.get());
  });
  if (!parked) call->park(Call::Interruption::any_signal, [this, key = call.get()] { timers_.erase(key); });
  return {};
}

}  // namespace execgate
