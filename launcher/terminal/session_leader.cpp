#include "launcher/terminal/session_leader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "launcher/terminal/job_control.hpp"
#include "launcher/terminal/real_terminal.hpp"

namespace execgate {
namespace {

// Where one process reaches for the terminal, the kernel stops its whole group, and the leader learns of that
// only from a child. A command such as timeout ignores those signals, so this child does nothing but stop.
pid_t start_stop_witness(pid_t group) {
  const pid_t witness = ::_Fork();
  if (witness != 0) return witness;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setpgid(0, group);
  ::closefrom(0);
  const sigset_t stops = signal_set({SIGTTIN, SIGTTOU});
  ::sigprocmask(SIG_UNBLOCK, &stops, nullptr);
  for (;;) ::pause();
}

class SessionLeader {
 public:
  SessionLeader(const SessionSetup& setup, pid_t command, int child_signals)
      : real_modes_(setup.real_modes),
        command_(command),
        stop_witness_(setup.in_foreground ? -1 : start_stop_witness(command)),
        last_foreground_(command) {
    // It keeps nothing else open, or the ends of pipes and of the pty would never be seen.
    std::array kept{setup.pty, setup.channel, setup.real_terminal, child_signals};
    for (int& fd : kept) fd = ::fcntl(fd, F_DUPFD, kept.size());
    for (size_t index = 0; index < kept.size(); ++index) ::dup2(kept[index], static_cast<int>(index));
    ::closefrom(kept.size());
  }

  [[noreturn]] void serve() {
    for (;;) {
      std::array<pollfd, 2> wanted{{{channel, POLLIN, 0}, {signals, POLLIN, 0}}};
      ::poll(wanted.data(), wanted.size(), -1);
      if (wanted[0].revents != 0) carry_out_order();
      if (wanted[1].revents != 0) wait_for_command();
    }
  }

 private:
  static constexpr int pty = 0, channel = 1, real_terminal = 2, signals = 3;

  void carry_out_order() {
    LeaderOrder order{};
    if (::read(channel, &order, sizeof order) != sizeof order) {
      RealTerminal::recover(real_terminal, real_modes_);
      leave(128 + SIGHUP);
    }
    if (order.kind == LeaderOrder::Kind::signal_command) {
      ::kill(command_, order.signal);
    } else if (order.kind == LeaderOrder::Kind::signal_group) {
      signal_group(order.signal);
    } else {
      set_foreground(order.kind == LeaderOrder::Kind::resume_in_foreground);
      ++resumes_;
      signal_group(order.signal);
    }
  }

  void end_stop_witness() {
    if (stop_witness_ > 0 && ::kill(stop_witness_, SIGKILL) == 0) ::waitpid(stop_witness_, nullptr, 0);
    stop_witness_ = -1;
  }

  [[noreturn]] void leave(int status) {
    end_stop_witness();
    ::_exit(status);
  }

  void signal_group(int signal) const {
    const pid_t group = ::getpgid(command_);
    ::kill(group > 0 && group != ::getpid() ? -group : command_, signal);
  }

  // The foreground goes back to whichever group had it, as the command may be a shell with jobs of its own.
  void set_foreground(bool wanted) {
    if (wanted) end_stop_witness();
    const pid_t group = ::tcgetpgrp(pty);
    if (group != ::getpid()) last_foreground_ = group;
    if (::tcsetpgrp(pty, wanted ? last_foreground_ : ::getpid()) != 0) ::tcsetpgrp(pty, ::getpgid(command_));
  }

  void wait_for_command() {
    signalfd_siginfo ignored{};
    std::ignore = ::read(signals, &ignored, sizeof ignored);
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      if (child == stop_witness_ && !WIFSTOPPED(status)) stop_witness_ = -1;
      if (child != command_ && child != stop_witness_) continue;
      if (!WIFSTOPPED(status)) {
        set_foreground(false);  // or the kernel would send SIGHUP to what the command left running
        leave(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
      }
      const StopReport report{static_cast<uint8_t>(WSTOPSIG(status)), resumes_};
      ::send(channel, &report, sizeof report, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
  }

  termios real_modes_;
  pid_t command_;
  pid_t stop_witness_;  // until the command first has the foreground
  pid_t last_foreground_;
  uint8_t resumes_ = 0;
};

}  // namespace

const char* enter_session(const SessionSetup& setup) noexcept {
  if (::setsid() < 0 || ::ioctl(setup.pty, TIOCSCTTY, 0) != 0) return "cannot give the command a terminal";
  const sigset_t child_changed = signal_set({SIGCHLD});
  const int child_signals = ::signalfd(-1, &child_changed, SFD_CLOEXEC | SFD_NONBLOCK);
  std::array<int, 2> ready{-1, -1};
  if (!setup.in_foreground) {
    // A shell starts a command substitution with these ignored, and reading would fail instead of stopping.
    for (const int signal : {SIGTTIN, SIGTTOU}) ::signal(signal, SIG_DFL);
    if (::pipe2(ready.data(), O_CLOEXEC) != 0) return "pipe";
  }
  const pid_t command = child_signals < 0 ? -1 : ::_Fork();
  if (command < 0) return "cannot start the command's session";
  // Both sides do this, so that neither goes on before it is done.
  const pid_t group = command == 0 ? ::getpid() : command;
  ::setpgid(group, group);
  if (setup.in_foreground && ::tcgetpgrp(setup.pty) == ::getsid(0)) ::tcsetpgrp(setup.pty, group);
  if (command != 0) SessionLeader(setup, command, child_signals).serve();
  // The pipe ends once the witness is in the group.
  char none = 0;
  if (!setup.in_foreground && ::close(ready[1]) == 0) std::ignore = ::read(ready[0], &none, 1);
  return nullptr;
}

}  // namespace execgate
