#include "launcher/kernel/call.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include <csignal>
#include <numeric>

#include "launcher/base/ending_signals.hpp"
#include "launcher/kernel/injection.hpp"
#include "launcher/kernel/listener.hpp"
#include "launcher/kernel/refusal_line.hpp"

namespace execgate {
namespace {

// The kernel's own code for "EINTR, or start again where the handler has SA_RESTART".
constexpr int restart_if_allowed = 512;

constexpr uint64_t ending_mask = std::transform_reduce(ending_signals.begin(), ending_signals.end(),
                                                       uint64_t{0}, std::bit_or(), signal_bit);
// Without a handler, these do not end a process.
constexpr uint64_t harmless_signals = signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) |
                                      signal_bit(SIGWINCH) | signal_bit(SIGSTOP) | signal_bit(SIGTSTP) |
                                      signal_bit(SIGTTIN) | signal_bit(SIGTTOU);

}  // namespace

Call::Call(Listener& listener, Target target, const Notification& notification)
    : listener_(listener), target_(std::move(target)), notification_(notification) {}

Call::~Call() {
  fail(EPERM);
}

bool Call::is_waiting() const {
  return !answered_ && target_.is_waiting();
}

void Call::answer(int64_t value, int code, uint32_t flags) {
  if (std::exchange(answered_, true)) return;
  seccomp_notif_resp response{.id = notification_.id, .val = value, .error = -code, .flags = flags};
  if (::ioctl(listener_.notifications_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && traced_)
    listener_.tracer_.abandon(target_.thread());
  unpark();
}

void Call::proceed() {
  answer(0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
}
void Call::succeed(int64_t value) {
  answer(value, 0, 0);
}
void Call::fail(int code) {
  answer(0, code == 0 ? EPERM : code, 0);
}

void Call::succeed_with_fd(int fd, bool close_on_exec, const std::function<void()>& undo) {
  if (answered_) return;
  seccomp_notif_addfd request{.id = notification_.id,
                              .flags = SECCOMP_ADDFD_FLAG_SEND,
                              .srcfd = static_cast<uint32_t>(fd),
                              .newfd = 0,
                              .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  if (::ioctl(listener_.notifications_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &request) < 0) {
    const int code = errno;
    if (undo) undo();
    return fail(code);
  }
  answered_ = true;
  unpark();
}

Result<int> Call::add_fd(int fd, bool close_on_exec, int number) {
  seccomp_notif_addfd request{.id = notification_.id,
                              .flags = number < 0 ? 0U : static_cast<uint32_t>(SECCOMP_ADDFD_FLAG_SETFD),
                              .srcfd = static_cast<uint32_t>(fd),
                              .newfd = static_cast<uint32_t>(std::max(number, 0)),
                              .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  const int added = ::ioctl(listener_.notifications_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  added_fd_ = true;
  TRY(checked(added, "cannot hand over a descriptor"));
  return added;
}

void Call::refuse(std::string_view message, int code) {
  if (!is_waiting()) return fail(code);
  std::string line = fmt::format("execgate: {}\n", message);
  if (listener_.diverts_refusal(target_)) {
    write_for(target_, line);
    return fail(code);
  }
  const CallPtr self = shared_from_this();
  unpark();
  fail_with_line(listener_.tracer_, self, code, std::move(line));
}

Result<> Call::trace(Tracer::OnStop on_stop, Tracer::Claim claim) {
  TRY(listener_.tracer_.attach(target_, std::move(on_stop), claim));
  traced_ = true;
  return {};
}

void Call::replace_with(int number, const std::array<uint64_t, 6>& args) {
  unpark();
  Tracer& tracer = listener_.tracer_;
  tracer.when_free(target_, [&tracer, self = shared_from_this(), number, args] {
    const auto on_stop = [&tracer, site = self->site(), number, args](const Tracer::Stop& stop) {
      redo_as(tracer, stop, site, number, args);
    };
    if (self->is_waiting() && can_inject(self->site()) && self->trace(on_stop)) {
      Tracer::interrupt(self->target().thread());
    }
    self->fail(ENOSYS);
  });
}

void Call::park(Interruption interruption, std::function<void()> on_abandoned) {
  if (answered_) return;
  if (!next_check_) ++listener_.parked_calls_;
  interruption_ = interruption;
  on_abandoned_ = std::move(on_abandoned);
  // A parked thread gives no sign of a signal or of its death, so it is looked at, less often in a crowd.
  const auto interval = std::chrono::milliseconds(25 + listener_.parked_calls_);
  next_check_ = listener_.loop_.after(interval, [this] { check_parked(); });
}

// The callback may hold the last reference to this call.
void Call::unpark() {
  if (!next_check_) return;
  --listener_.parked_calls_;
  next_check_ = {};
  std::exchange(on_abandoned_, nullptr);
}

int Call::interruption_code() {
  const auto status = read_process_status(target_.thread());
  if (!status) return 0;
  // The kernel makes the wait a killable one once this very thread has a signal or must stop, or at add_fd().
  if (interruption_ == Interruption::any_signal && !added_fd_)
    return status->state == 'D' ? restart_if_allowed : 0;
  // Another thread would have taken a signal to the process by now, if it were not meant for this one.
  const uint64_t lingering = status->process_signals & std::exchange(signals_seen_, status->process_signals);
  const uint64_t certain = status->thread_signals | (status->threads == 1 ? status->process_signals : 0);
  if (interruption_ == Interruption::any_signal)
    return certain != 0 ? restart_if_allowed : lingering != 0 ? EINTR : 0;
  // A fatal signal that dumps core does not end a killable wait by itself.
  const uint64_t ending =
      (ending_mask | ~(status->caught_signals | harmless_signals)) & ~status->ignored_signals;
  // A parent in vfork cannot act on its own signals until this call ends.
  const uint64_t parents = read_process_status(status->parent).value_or(ProcessStatus{}).held_up_signals;
  return (((certain | lingering) & ending) | (parents & ending_mask)) != 0 ? EINTR : 0;
}

void Call::check_parked() {
  const CallPtr self = shared_from_this();
  auto on_abandoned = std::exchange(on_abandoned_, nullptr);
  const int code = is_waiting() ? interruption_code() : ESRCH;
  if (code == 0) return park(interruption_, std::move(on_abandoned));
  listener_.last_interruption_ = EventLoop::Clock::now();
  fail(code);
  if (on_abandoned) on_abandoned();
}

}  // namespace execgate
