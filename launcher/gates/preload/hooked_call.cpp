#include "launcher/gates/preload/hooked_call.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "launcher/kernel/refusal_line.hpp"

namespace execgate {

// The shim sends nothing after its request, so the channel turns readable only by closing.
bool HookedCall::is_waiting() const {
  char byte = 0;
  return request_.channel && ::recv(request_.channel.get(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

// A reply that does not fit the socket is cut short, which the shim takes for a refusal.
void HookedCall::send_reply(ShimOutcome outcome, int error, std::string_view payload) const {
  const std::string reply = encode_shim_reply(outcome, error, payload);
  ::send(request_.channel.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

void HookedCall::answer(ShimOutcome outcome, int error, std::string_view payload) {
  if (!request_.channel) return;
  send_reply(outcome, error, payload);
  hang_up_ = {};
  request_.channel.reset();
  // The callback may hold the last reference to this call.
  std::exchange(on_abandoned_, nullptr);
}

void HookedCall::refuse(std::string_view message, int code) {
  const std::string line = fmt::format("execgate: {}\n", message);
  if (!is_waiting() || !listener_.diverts_refusal(target_)) return answer(shim_done, code, line);
  write_for(target_, line);
  fail(code);
}

void HookedCall::park(Interruption interruption, std::function<void()> on_abandoned) {
  if (!request_.channel) return;
  on_abandoned_ = std::move(on_abandoned);
  send_reply(interruption == Interruption::any_signal ? shim_interruptible : shim_parked, 0, {});
  if (hang_up_) return;
  auto watch = loop_.watch(request_.channel.get(), EPOLLIN, [this](uint32_t) { abandon(); });
  hang_up_ = watch ? std::move(*watch) : loop_.after({}, [this] { abandon(); });
}

void HookedCall::abandon() {
  const auto self = shared_from_this();
  const auto on_abandoned = std::exchange(on_abandoned_, nullptr);
  fail(EPERM);
  if (on_abandoned) on_abandoned();
}

}  // namespace execgate
