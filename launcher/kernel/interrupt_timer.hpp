#pragma once

#include <chrono>

namespace execgate {

// The sandbox shares each socket's flags, and can switch a connect or a close to blocking at the last moment.
// While one of these lives, a timer interrupts such a wait of the main thread. They do not nest.
class InterruptTimer {
 public:
  static constexpr std::chrono::microseconds period{20'000};

  InterruptTimer();
  InterruptTimer(const InterruptTimer&) = delete;
  ~InterruptTimer();
};

}  // namespace execgate
