#pragma once

#include <linux/seccomp.h>

#include <mutex>
#include <thread>

#include "launcher/base/event_loop.hpp"

namespace execgate {

// Before Linux 7.4, a signal fails a held call with EINTR until the call has been received. So a second
// thread receives while the main one is busy, and both ask the scheduler to run them soon.
class StandbyReceiver {
 public:
  // `on_received` runs on the loop's thread.
  static Result<std::unique_ptr<StandbyReceiver>> create(
      EventLoop& loop, int notifications, std::function<void(const seccomp_notif&)> on_received);
  ~StandbyReceiver();

  // The main thread must not receive while this one is on duty: it could wait for a call that is taken.
  void set_on_duty(bool on_duty);
  bool is_on_duty() const { return on_duty_; }

 private:
  StandbyReceiver() = default;
  void serve(EventLoop& loop);

  int notifications_ = -1;
  std::shared_ptr<std::function<void(const seccomp_notif&)>> on_received_;
  Fd epoll_;
  Fd stop_;
  std::mutex mutex_;
  bool on_duty_ = false;
  std::thread thread_;
};

}  // namespace execgate
