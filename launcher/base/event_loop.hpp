#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "launcher/base/fd.hpp"

namespace execgate {

// Undoes a registration when destroyed, which is safe from inside its own callback.
class Subscription {
 public:
  Subscription() = default;
  explicit Subscription(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Subscription(Subscription&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Subscription& operator=(Subscription&& other) noexcept {
    if (auto cancel = std::exchange(cancel_, std::exchange(other.cancel_, nullptr))) cancel();
    return *this;
  }
  ~Subscription() {
    if (cancel_) cancel_();
  }
  explicit operator bool() const { return static_cast<bool>(cancel_); }

 private:
  std::function<void()> cancel_;
};

// The supervisor's main thread. It is not Asio's loop because the kernel hands the CPU straight from a
// trapped call to a thread in poll(), but not to one in epoll_wait(). It must outlive its subscriptions.
class EventLoop {
 public:
  using Clock = std::chrono::steady_clock;

  static Result<std::unique_ptr<EventLoop>> create();
  ~EventLoop();

  // Level-triggered epoll events. End the subscription before closing the descriptor; one per descriptor.
  Result<Subscription> watch(int fd, uint32_t events, std::function<void(uint32_t)> on_ready);
  // For the few descriptors on the hot path, which are polled directly for input.
  [[nodiscard]] Subscription watch_directly(int fd, std::function<void(uint32_t)> on_ready);
  [[nodiscard]] Subscription after(Clock::duration delay, std::function<void()> task);
  // The only member that other threads may call.
  void post(std::function<void()> task);

  // Told which descriptor is about to be served, and -1 before each wait.
  std::function<void(int fd)> on_activity;

  void run();
  void stop();

 private:
  struct State;
  explicit EventLoop(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace execgate
