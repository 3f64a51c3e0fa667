#pragma once

#include <algorithm>
#include <array>
#include <csignal>

namespace execgate {

// Those by which a person or a service manager asks a program to end.
constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

inline bool is_ending_signal(int signal) {
  return std::ranges::count(ending_signals, signal) > 0;
}

// For a wait outside the event loop, in which signals stay blocked and unread.
inline bool is_ending_signal_pending() {
  sigset_t pending;
  ::sigpending(&pending);
  return std::ranges::any_of(ending_signals,
                             [&](int signal) { return ::sigismember(&pending, signal) == 1; });
}

}  // namespace execgate
