#pragma once

#include <array>
#include <functional>
#include <memory>

#include "launcher/kernel/abi.hpp"
#include "launcher/kernel/tracer.hpp"
#include "launcher/kernel/waiting_call.hpp"

namespace execgate {

class Listener;

// A trapped system call.
class Call final : public WaitingCall, public std::enable_shared_from_this<Call> {
 public:
  struct Notification {
    uint64_t id;
    CallSite site;
    std::array<uint64_t, 6> args;
  };

  Call(Listener& listener, Target target, const Notification& notification);
  Call(const Call&) = delete;
  ~Call() override;

  std::string_view name() const { return notification_.site.name(); }
  uint64_t arg(size_t index) const { return notification_.args.at(index); }
  int int_arg(size_t index) const { return static_cast<int>(arg(index)); }
  const CallSite& site() const { return notification_.site; }
  size_t pointer_size() const { return site().pointer_size(); }
  const Target& target() const override { return target_; }
  bool is_waiting() const override;

  // Lets the kernel run the call. Memory and descriptors may have changed since they were read.
  void proceed();
  void succeed(int64_t value = 0) override;
  void fail(int code) override;
  // Installs a copy of `fd` in the target and returns its number from the call, in one step.
  // Where the target has no free number, `undo` runs and then the call fails.
  void succeed_with_fd(int fd, bool close_on_exec, const std::function<void()>& undo = nullptr);
  // Installs a copy without answering: at the lowest free number, or at `number`, replacing what is there.
  Result<int> add_fd(int fd, bool close_on_exec, int number = -1);
  void refuse(std::string_view message, int code = EPERM) override;

  // Tracer::attach() to the caller. Should the answer find it gone, the heir to its id is let go unharmed.
  Result<> trace(Tracer::OnStop on_stop, Tracer::Claim claim = Tracer::Claim::none);

  // Has the thread make the call of this number in place of this one, and take its result. The new call
  // passes the filter like any other.
  void replace_with(int number, const std::array<uint64_t, 6>& args);

  void park(Interruption interruption, std::function<void()> on_abandoned) override;

 private:
  void answer(int64_t value, int code, uint32_t flags);
  void check_parked();
  void unpark();
  int interruption_code();

  Listener& listener_;
  Target target_;
  Notification notification_;
  bool answered_ = false;
  bool traced_ = false;
  bool added_fd_ = false;
  Interruption interruption_ = Interruption::ending_signals;
  std::function<void()> on_abandoned_;
  Subscription next_check_;
  uint64_t signals_seen_ = 0;
};

using CallPtr = std::shared_ptr<Call>;

}  // namespace execgate
