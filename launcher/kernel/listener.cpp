#include "launcher/kernel/listener.hpp"

#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <exception>

#include "launcher/kernel/tracer.hpp"

namespace execgate {

void Listener::handle(const CallPtr& call, const Handler& handler) {
  Result<> result;
  try {
    result = handler(call);
  } catch (const std::exception& exception) {
    result = fail("{}", exception.what());
  }
  if (result) return;
  const Error& error = result.error();
  if (error.code == 0 || error.code == EPERM || error.code == EMFILE || error.code == ENFILE) {
    call->refuse(fmt::format("denied: {}: {}", call->name(), printable(error.message)));
  } else {
    call->fail(error.code);
  }
}

Result<> Listener::start(Fd notifications, FilterVariant variant) {
  filter_ = rules_for(variant);
  for (const auto& rule : filter_.rules) {
    if (rule.gate && !handlers_.contains(*rule.gate)) return fail("no gate serves {}", rule.name);
  }
  notifications_ = std::move(notifications);
  // Only a matter of speed, and unknown before Linux 6.6.
  ::ioctl(notifications_.get(), seccomp_ioctl_notif_set_flags, seccomp_sync_wake_up);
  watch_ = loop_.watch_directly(notifications_.get(), [this](uint32_t events) { receive(events); });
  return {};
}

void Listener::stop() {
  watch_ = {};
  standby_.reset();
  notifications_.reset();
}

void Listener::receive(uint32_t events) {
  // POLLERR says only that the kernel's look was interrupted, as by a stop or a frozen container.
  if ((events & POLLHUP) != 0) return stop();  // no process uses the filter any more
  if ((events & POLLIN) == 0 || (standby_ && standby_->is_on_duty())) return;
  seccomp_notif received{};
  if (::ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_RECV, &received) != 0) return;
  // The first is the root command's exec, and many a run has no other.
  if (++calls_received_ == 2) start_standby();
  if (standby_) standby_->set_on_duty(true);
  dispatch(received);
}

// Without it, every call is still served.
void Listener::start_standby() {
  auto standby = StandbyReceiver::create(loop_, notifications_.get(),
                                         [this](const seccomp_notif& received) { dispatch(received); });
  if (!standby) return;
  standby_ = std::move(*standby);
  // An engine's filter has a listener too.
  loop_.on_activity = [this, others = loop_.on_activity](int fd) {
    if (others) others(fd);
    if (standby_ && fd != notifications_.get()) standby_->set_on_duty(fd >= 0);
  };
}

void Listener::dispatch(const seccomp_notif& received) {
  // The kernel numbers the calls, so a gap tells of one that was never received.
  if (last_id_ && received.id != *last_id_ + 1) last_interruption_ = EventLoop::Clock::now();
  last_id_ = received.id;
  const CallSite site{received.data.arch, received.data.nr, received.data.instruction_pointer};
  Call::Notification notification{received.id, site, {}};
  for (size_t i = 0; i < notification.args.size(); ++i) {
    notification.args[i] = received.data.args[i] & (site.has_64_bit_registers() ? UINT64_MAX : UINT32_MAX);
  }
  const auto thread = static_cast<pid_t>(received.pid);
  tracer_.end_claim(thread);
  const auto is_waiting = [this, id = received.id] {
    return ::ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
  };
  TargetContext context = context_;
  context.memory = tracer_.held_memory(thread);
  Target target(thread, std::move(context), is_waiting);
  const auto call = std::make_shared<Call>(*this, std::move(target), notification);
  const auto holds = [&](const ArgumentTest& test) { return test.holds(call->arg(test.index)); };
  for (const std::string_view name = call->name(); const auto& rule : filter_.rules) {
    if (!rule.gate || name != rule.name || !std::ranges::all_of(rule.tests, holds)) continue;
    if (rule.gate == Gate::exec || rule.gate == Gate::socket) before_judging();
    return handle(call, handlers_.at(*rule.gate));
  }
}

}  // namespace execgate
