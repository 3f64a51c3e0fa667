#include "launcher/kernel/listener.hpp"

#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <exception>

#include "launcher/kernel/tracer.hpp"

namespace execgate {

void Listener::on(std::initializer_list<std::string_view> names, const Handler& handler) {
  for (const std::string_view name : names) routes_[name].push_back({nullptr, handler});
}

void Listener::on_when(std::string_view name, std::function<bool(const Call&)> applies, Handler handler) {
  routes_[name].insert(routes_[name].begin(), {std::move(applies), std::move(handler)});
}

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

void Listener::start(Fd notifications) {
  notifications_ = std::move(notifications);
  // Only a matter of speed, and unknown before Linux 6.6.
  ::ioctl(notifications_.get(), seccomp_ioctl_notif_set_flags, seccomp_sync_wake_up);
  watch_ = loop_.watch_directly(notifications_.get(), [this](uint32_t events) { receive(events); });
}

void Listener::stop() {
  watch_ = {};
  notifications_.reset();
}

void Listener::receive(uint32_t events) {
  // POLLERR says only that the kernel's look was interrupted, as by a stop or a frozen container.
  if ((events & POLLHUP) != 0) return stop();  // no process uses the filter any more
  if ((events & POLLIN) == 0) return;
  seccomp_notif received{};
  if (::ioctl(notifications_.get(), SECCOMP_IOCTL_NOTIF_RECV, &received) != 0) return;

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
  Target target(thread, {divergence_.identity, divergence_.root, tracer_.held_memory(thread)}, is_waiting);
  const auto call = std::make_shared<Call>(*this, std::move(target), notification);
  for (const Route& route : routes_[call->name()]) {
    if (!route.applies || route.applies(*call)) return handle(call, route.handler);
  }
}

}  // namespace execgate
