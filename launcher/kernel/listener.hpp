#pragma once

#include <map>

#include "launcher/kernel/call.hpp"
#include "launcher/kernel/filter/filter_rules.hpp"
#include "launcher/kernel/standby_receiver.hpp"

namespace execgate {

class Tracer;

// Receives trapped calls and routes each to its gate, by the filter's own rules.
class Listener {
 public:
  // An error that is returned fails the call: with its code where it has one, silently; with a refusal line
  // that gives its message where it has none, or where the supervisor ran out of resources or access.
  using Handler = std::function<Result<>(const CallPtr&)>;

  Listener(EventLoop& loop, Tracer& tracer) : loop_(loop), tracer_(tracer) {}

  void on(Gate gate, Handler handler) { handlers_[gate] = std::move(handler); }
  // For a second filter, whose calls go to the same gates.
  void serve_like(const Listener& other) {
    handlers_ = other.handlers_;
    before_judging = other.before_judging;
    before_other_user = other.before_other_user;
  }
  // Runs a handler, now or as a later step of a parked call, and deals with its error as above.
  static void handle(const CallPtr& call, const Handler& handler);

  // An error where the filter holds calls for a gate that has no handler.
  Result<> start(Fd notifications, FilterVariant variant);
  // From now on every trapped call fails with ENOSYS.
  void stop();
  TargetContext& context() { return context_; }
  // When a signal was last found to have ended a held call.
  EventLoop::Clock::time_point last_interruption() const { return last_interruption_; }
  // Runs before an exec or a socket call is judged.
  std::function<void()> before_judging = [] {};
  // Runs before a process takes the id of another user or group.
  std::function<void()> before_other_user = [] {};
  // Picks the threads whose refusal lines go to execgate's own stderr.
  std::function<bool(const Target&)> diverts_refusal = [](const Target&) { return false; };

 private:
  friend class Call;
  void receive(uint32_t events);
  void start_standby();
  void dispatch(const seccomp_notif& received);

  EventLoop& loop_;
  Tracer& tracer_;
  Fd notifications_;
  Subscription watch_;
  std::unique_ptr<StandbyReceiver> standby_;
  uint64_t calls_received_ = 0;
  std::optional<uint64_t> last_id_;
  EventLoop::Clock::time_point last_interruption_;
  TargetContext context_;
  std::map<Gate, Handler> handlers_;
  FilterRules filter_;
  size_t parked_calls_ = 0;
};

}  // namespace execgate
