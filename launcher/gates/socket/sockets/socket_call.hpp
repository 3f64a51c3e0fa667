#pragma once

#include <map>

#include "launcher/kernel/listener.hpp"

namespace execgate {

// A trapped socket call. Its answers return success, so that a handler can end with them.
struct SocketCall {
  explicit SocketCall(CallPtr trapped);

  CallPtr call;
  std::string_view name;
  std::array<uint64_t, 6> args{};

  int int_arg(size_t index) const { return static_cast<int>(args.at(index)); }
  int fd() const { return int_arg(0); }
  const Target& target() const { return call->target(); }

  Result<> proceed() const;
  Result<> succeed(int64_t value = 0) const;
  // With an errno value, or with success for 0.
  Result<> finish(int error) const;
};

// As getsockopt() does: cut to the room that the caller gave.
template <typename T>
Result<> write_option(const SocketCall& call, const T& value) {
  const int room = TRY(call.target().read<int>(call.args[4]));
  if (room < 0) return system_failure("getsockopt", EINVAL);
  const int size = std::min<int>(room, sizeof value);
  TRY(call.target().write(call.args[3], &value, size));
  return call.target().write(call.args[4], &size, sizeof size);
}

// Runs blocking calls again a little later, where the kernel has no event to wait for.
class Retries {
 public:
  explicit Retries(EventLoop& loop) : loop_(loop) {}
  Result<> later(const CallPtr& call, Listener::Handler handler);

 private:
  EventLoop& loop_;
  std::map<const Call*, Subscription> timers_;
};

}  // namespace execgate
