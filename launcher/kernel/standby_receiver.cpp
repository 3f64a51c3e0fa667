#include "launcher/kernel/standby_receiver.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

namespace execgate {
namespace {

// From Linux 6.12, a thread with a short time slice runs sooner once woken. It gets no more time for that.
void ask_for_a_short_slice() {
  constexpr uint64_t reset_on_fork = 1;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.flags = reset_on_fork;
  attributes.runtime = 100'000;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

Result<std::unique_ptr<StandbyReceiver>> StandbyReceiver::create(
    EventLoop& loop, int notifications, std::function<void(const seccomp_notif&)> on_received) {
  std::unique_ptr<StandbyReceiver> standby(new StandbyReceiver);
  standby->notifications_ = notifications;
  standby->on_received_ = std::make_shared<decltype(on_received)>(std::move(on_received));
  standby->epoll_ = TRY(owned(::epoll_create1(EPOLL_CLOEXEC), "epoll"));
  standby->stop_ = TRY(owned(::eventfd(0, EFD_CLOEXEC), "eventfd"));
  for (const auto& [fd, events] :
       {std::pair(notifications, 0U), std::pair(standby->stop_.get(), unsigned{EPOLLIN})}) {
    epoll_event event{.events = events, .data = {.fd = fd}};
    TRY(checked(::epoll_ctl(standby->epoll_.get(), EPOLL_CTL_ADD, fd, &event), "epoll"));
  }
  // Once there are two threads, the kernel stalls for milliseconds each time that the table of descriptors
  // grows.
  constexpr int many_descriptors = 1000;
  const Fd grows_table(::fcntl(notifications, F_DUPFD_CLOEXEC, many_descriptors));
  ask_for_a_short_slice();
  try {
    standby->thread_ = std::thread([self = standby.get(), &loop] { self->serve(loop); });
  } catch (const std::system_error& error) {
    return system_failure("cannot start a thread", error.code().value());
  }
  return standby;
}

StandbyReceiver::~StandbyReceiver() {
  if (!thread_.joinable()) return;
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void StandbyReceiver::set_on_duty(bool on_duty) {
  if (on_duty == on_duty_) return;
  {
    const std::scoped_lock lock(mutex_);
    on_duty_ = on_duty;
  }
  epoll_event event{.events = on_duty ? unsigned{EPOLLIN} : 0U, .data = {.fd = notifications_}};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, notifications_, &event);
}

void StandbyReceiver::serve(EventLoop& loop) {
  ask_for_a_short_slice();
  while (true) {
    epoll_event event{};
    if (::epoll_wait(epoll_.get(), &event, 1, -1) != 1) continue;
    if (event.data.fd != notifications_ || (event.events & EPOLLHUP) != 0) return;
    const std::scoped_lock lock(mutex_);
    pollfd waiting{notifications_, POLLIN, 0};
    seccomp_notif received{};
    if (!on_duty_ || ::poll(&waiting, 1, 0) != 1 || waiting.revents != POLLIN ||
        ::ioctl(notifications_, SECCOMP_IOCTL_NOTIF_RECV, &received) != 0)
      continue;
    loop.post([weak = std::weak_ptr(on_received_), received] {
      if (const auto on_received = weak.lock()) (*on_received)(received);
    });
  }
}

}  // namespace execgate
