#include "launcher/kernel/interrupt_timer.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <optional>

namespace execgate {
namespace {

std::optional<timer_t> make_interrupting_timer() {
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMAX;
  event._sigev_un._tid = gettid();
  timer_t timer{};
  const bool made =
      sigaction(SIGRTMAX, &action, nullptr) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
  return made ? std::optional(timer) : std::nullopt;
}

void interrupt_every(long nanoseconds) {
  static const auto timer = make_interrupting_timer();
  const int saved = errno;
  const itimerspec period{{0, nanoseconds}, {0, nanoseconds}};
  sigset_t signal;
  sigemptyset(&signal);
  sigaddset(&signal, SIGRTMAX);
  if (timer && timer_settime(*timer, 0, &period, nullptr) == 0) {
    pthread_sigmask(nanoseconds != 0 ? SIG_UNBLOCK : SIG_BLOCK, &signal, nullptr);
  }
  errno = saved;
}

}  // namespace

InterruptTimer::InterruptTimer() {
  interrupt_every(std::chrono::nanoseconds(period).count());
}

InterruptTimer::~InterruptTimer() {
  interrupt_every(0);
}

}  // namespace execgate
