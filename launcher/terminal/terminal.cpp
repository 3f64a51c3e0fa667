#include "launcher/terminal/terminal.hpp"

#include "launcher/base/ending_signals.hpp"
#include "launcher/terminal/job_control.hpp"
#include "launcher/terminal/relayed_terminal.hpp"

namespace execgate {
namespace {

// The command has a process group of its own, so a signal to execgate's group reaches it only through here.
class NoTerminal final : public Terminal {
 public:
  enum class Session { same, own };
  explicit NoTerminal(Session session) : session_(session) {}

  const char* enter_child() const noexcept override {
    if (!output_pipes_.redirect_in_child()) return "dup2";
    return (session_ == Session::own ? ::setsid() : ::setpgid(0, 0)) < 0 ? "cannot make a process group"
                                                                         : nullptr;
  }

  Result<> child_started(pid_t child) override {
    child_ = child;
    output_pipes_.start();
    return {};
  }

  // It follows only a stop that it passed on, so the sandbox cannot stop it.
  void child_stopped(int) override {
    if (passed_stop_ == 0) return;
    stop_until_continued(std::exchange(passed_stop_, 0), Stopping::self);
    signal_received(SIGCONT, SI_USER);
  }

  void signal_received(int signal, int code) override {
    if (is_ending_signal(signal)) output_pipes_.note_ending_signal();
    if (is_stop_signal(signal) || signal == SIGCONT) passed_stop_ = signal == SIGCONT ? 0 : signal;
    if (!is_for_whole_job(signal, code) || ::kill(-child_, signal) != 0) ::kill(child_, signal);
  }

 private:
  Session session_;
  pid_t child_ = 0;
  int passed_stop_ = 0;
};

}  // namespace

Result<std::unique_ptr<Terminal>> Terminal::create(EventLoop& loop, const View& view, Desk& desk,
                                                   Prompt prompt, bool audit_on_stderr) {
  auto real = RealTerminal::find(loop);
  // Another run has claimed the controlling terminal, and the sandbox must not get it afterwards.
  const bool is_claimed = !real && real.error().code == EBUSY;
  if (!real && !is_claimed) return Failure(real.error());
  const bool is_relayed = real && *real != nullptr;
  std::unique_ptr<Terminal> terminal =
      is_relayed
          ? TRY(RelayedTerminal::create(loop, view, desk, prompt, std::move(*real)))
          : std::make_unique<NoTerminal>(is_claimed ? NoTerminal::Session::own : NoTerminal::Session::same);
  terminal->output_pipes_ =
      TRY(OutputPipes::create(loop, {audit_on_stderr, is_relayed && prompt == Prompt::on}));
  return terminal;
}

}  // namespace execgate
