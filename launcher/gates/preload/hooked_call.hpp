#pragma once

#include "launcher/gates/preload/shim_message.hpp"
#include "launcher/kernel/lineage.hpp"
#include "launcher/kernel/listener.hpp"
#include "launcher/kernel/waiting_call.hpp"

namespace execgate {

// A call that the shim has reported. Its thread waits on the channel.
class HookedCall final : public WaitingCall, public std::enable_shared_from_this<HookedCall> {
 public:
  struct Request {
    Fd channel;
    ShimMessage message{};
    Fd attached{};
    LineagePtr lineage{};
  };

  HookedCall(EventLoop& loop, const Listener& listener, Request request, TargetContext context)
      : loop_(loop),
        listener_(listener),
        request_(std::move(request)),
        target_(request_.message.header().thread, std::move(context)) {}
  ~HookedCall() override { fail(EPERM); }

  const ShimMessage& message() const { return request_.message; }
  const LineagePtr& lineage() const { return request_.lineage; }
  Fd take_attached() { return std::move(request_.attached); }
  // Lets the shim make the call.
  void proceed(std::string_view payload = {}) { answer(shim_proceed, 0, payload); }

  const Target& target() const override { return target_; }
  bool is_waiting() const override;
  void succeed(int64_t /*value*/) override { answer(shim_done, 0, {}); }
  void fail(int code) override { answer(shim_done, code == 0 ? EPERM : code, {}); }
  void refuse(std::string_view message, int code = EPERM) override;
  void park(Interruption interruption, std::function<void()> on_abandoned) override;

 private:
  void answer(ShimOutcome outcome, int error, std::string_view payload);
  void send_reply(ShimOutcome outcome, int error, std::string_view payload) const;
  void abandon();

  EventLoop& loop_;
  const Listener& listener_;
  Request request_;
  Target target_;
  std::function<void()> on_abandoned_;
  Subscription hang_up_;
};

using HookedCallPtr = std::shared_ptr<HookedCall>;

}  // namespace execgate
