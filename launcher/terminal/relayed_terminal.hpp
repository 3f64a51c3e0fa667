#pragma once

#include <csignal>

#include "launcher/terminal/prompt.hpp"
#include "launcher/terminal/pty_relay.hpp"
#include "launcher/terminal/session_leader.hpp"
#include "launcher/terminal/terminal.hpp"

namespace execgate {

// Runs the command on a pty of its own, and decides who has the real terminal: the command, the prompt, or
// neither. A command that shares it with a pipeline starts in the background of its pty, so the kernel stops
// it when it reaches for the terminal, and only then is the real one taken from the others.
class RelayedTerminal final : public Terminal {
 public:
  static Result<std::unique_ptr<Terminal>> create(EventLoop& loop, const View& view, Desk& desk,
                                                  Prompt prompt, std::unique_ptr<RealTerminal> real);
  RelayedTerminal(EventLoop& loop, Desk& desk, Prompt prompt, std::unique_ptr<RealTerminal> real,
                  std::unique_ptr<PtyRelay> relay);
  ~RelayedTerminal() override;

  const char* enter_child() const noexcept override;
  Result<> child_started(pid_t child) override;
  void child_stopped(int signal) override;
  void signal_received(int signal, int code) override;
  bool stderr_is_full_screen(const Target& target) const override;

 private:
  void update_state();
  void recheck_soon();
  bool can_ask_safely();
  void route_input(std::string_view input);
  void await_stray_lines();
  void order(LeaderOrder::Kind kind, int signal);
  void read_stop_report();
  void command_stopped(int signal);
  bool suspend(int signal);
  void continue_command(bool in_foreground);
  void resume_after_stop();

  EventLoop& loop_;
  std::unique_ptr<RealTerminal> real_;
  std::unique_ptr<PtyRelay> relay_;
  TerminalPrompt prompt_;
  bool prompt_wanted_;
  std::array<bool, 3> stdio_on_terminal_{};
  bool output_shared_ = false;  // with the other commands of a pipeline
  bool in_pipeline_ = false;
  bool pipeline_reaches_screen_ = false;  // so its input is paused during questions
  bool command_wants_terminal_ = false;
  bool command_in_foreground_ = false;
  bool told_to_end_ = false;
  termios modes_at_start_{};
  pid_t leader_ = 0;
  uint8_t resumes_ = 0;
  Fd channel_;
  Fd leaders_channel_;
  Subscription stop_reports_;
  Subscription retry_;
  Subscription stray_lines_;
};

}  // namespace execgate
