#include "launcher/terminal/relayed_terminal.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "launcher/base/ending_signals.hpp"
#include "launcher/base/io.hpp"
#include "launcher/terminal/job_control.hpp"

namespace execgate {
namespace {

constexpr size_t max_waiting_input = 65536;
// No signal tells a running job that it has been brought to the foreground. Its command finds out by reaching
// for the terminal, or by input, but a question has to look.
constexpr std::chrono::milliseconds foreground_check_interval{250};
constexpr std::chrono::milliseconds time_for_others_to_read{100};

}  // namespace

Result<std::unique_ptr<Terminal>> RelayedTerminal::create(EventLoop& loop, const View& view, Desk& desk,
                                                          Prompt prompt, std::unique_ptr<RealTerminal> real) {
  auto relay = TRY(PtyRelay::create(loop, view, *real));
  auto terminal = std::make_unique<RelayedTerminal>(loop, desk, prompt, std::move(real), std::move(relay));
  std::array<int, 2> ends{};
  TRY(checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair"));
  terminal->channel_.reset(ends[0]);
  terminal->leaders_channel_.reset(ends[1]);
  return terminal;
}

RelayedTerminal::RelayedTerminal(EventLoop& loop, Desk& desk, Prompt prompt,
                                 std::unique_ptr<RealTerminal> real, std::unique_ptr<PtyRelay> relay)
    : loop_(loop),
      real_(std::move(real)),
      relay_(std::move(relay)),
      prompt_(
          loop, desk, *real_,
          {.changed = [this] { update_state(); },
           .reply_for_program = [this](std::string_view reply) { relay_->input().send(reply); },
           .interrupt = [this] { command_in_foreground_ ? relay_->interrupt() : void(::kill(0, SIGINT)); },
           .suspend =
               [this] {
                 // A command that waits for its answer cannot stop yet, so this does not wait for it.
                 order(LeaderOrder::Kind::signal_group, SIGTSTP);
                 command_stopped(SIGTSTP);
               },
           .overwritten =
               [this] {
                 pipeline_reaches_screen_ = true;
                 output_pipes_.set_paused(true);
               }}),
      prompt_wanted_(prompt == Prompt::on && RealTerminal::can_draw()),
      output_shared_(is_pipe_or_socket(STDOUT_FILENO) || is_pipe_or_socket(STDERR_FILENO)),
      in_pipeline_(output_shared_ || is_pipe_or_socket(STDIN_FILENO)),
      modes_at_start_(real_->modes()) {
  for (size_t fd = 0; fd < 3; ++fd) stdio_on_terminal_.at(fd) = real_->is_same_as(static_cast<int>(fd));
  command_wants_terminal_ = stdio_on_terminal_[STDIN_FILENO] && !output_shared_;
  command_in_foreground_ = command_wants_terminal_ && real_->is_available();
  // Otherwise the modes are those of a pager or of the shell's line editor, and the defaults serve better.
  if (command_in_foreground_ || RealTerminal::edits_lines(modes_at_start_)) {
    ::tcsetattr(relay_->slave(), TCSANOW, &modes_at_start_);
  }
  real_->on_typed_lines = [this](std::string_view lines) {
    if (command_wants_terminal_ || stdio_on_terminal_[STDIN_FILENO]) relay_->send_echoed_lines(lines);
  };
  real_->on_input = [this](std::string_view input) { route_input(input); };
  real_->on_lost = [this] { update_state(); };
  relay_->input().on_empty = [this] { real_->listen(true); };
}

RelayedTerminal::~RelayedTerminal() {
  prompt_.close();
  relay_->finish([this] { return told_to_end_ || is_ending_signal_pending(); });
}

const char* RelayedTerminal::enter_child() const noexcept {
  for (size_t fd = 0; fd < 3; ++fd) {
    if (stdio_on_terminal_[fd] && ::dup2(relay_->slave(), static_cast<int>(fd)) < 0) return "dup2";
  }
  if (!output_pipes_.redirect_in_child()) return "dup2";
  return enter_session({.pty = relay_->slave(),
                        .channel = leaders_channel_.get(),
                        .real_terminal = real_->fd(),
                        .real_modes = modes_at_start_,
                        .in_foreground = command_in_foreground_});
}

Result<> RelayedTerminal::child_started(pid_t child) {
  leader_ = child;
  leaders_channel_.reset();
  stop_reports_ = TRY(loop_.watch(channel_.get(), EPOLLIN, [this](uint32_t) { read_stop_report(); }));
  TRY(relay_->start());
  output_pipes_.start();
  update_state();
  return {};
}

// Brings the claim, the prompt and the flow of bytes in line with what is wanted and possible now.
void RelayedTerminal::update_state() {
  stray_lines_ = {};
  const bool hung_up = real_->is_hung_up();
  if (hung_up) relay_->hang_up();
  const bool available = real_->is_available();
  const bool asking = prompt_wanted_ && prompt_.is_needed();
  // Between questions it stays attached, and so learns of the next one without polling.
  prompt_.set_attached(prompt_wanted_ && !hung_up && (!asking || (available && can_ask_safely())));
  const bool wanted = command_wants_terminal_ || prompt_.has_questions();
  const bool was_claimed = real_->claimed();
  const bool claimed = wanted && available && real_->claim(output_shared_);
  if (claimed && !was_claimed) relay_->copy_size();  // a background job is not told of a resize
  if (claimed && prompt_.has_questions()) {
    relay_->hold();
    prompt_.open();
    prompt_.draw();
  } else {
    prompt_.close();
    relay_->resume();
  }
  output_pipes_.set_paused(prompt_.is_open() && pipeline_reaches_screen_);
  if (!claimed) real_->release();
  real_->listen(true);
  if (claimed && command_wants_terminal_ && !command_in_foreground_) continue_command(true);

  retry_ = {};
  if (hung_up) return;
  if (!claimed && (command_wants_terminal_ || stdio_on_terminal_[STDIN_FILENO])) await_stray_lines();
  const bool waits_for_another_run = command_in_foreground_ && !claimed && real_->in_foreground();
  if (prompt_.is_open() ? in_pipeline_ : asking || waits_for_another_run) recheck_soon();
}

// Another reader would get the keys, and another writer could cover the question.
bool RelayedTerminal::can_ask_safely() {
  return !real_->has_other_reader() && (!output_shared_ || prompt_.can_notice_other_output());
}

// An open prompt gives way to a command of the pipeline that begins to read: not even Ctrl-C would get
// through.
void RelayedTerminal::recheck_soon() {
  retry_ = loop_.after(foreground_check_interval, [this] {
    prompt_.is_open() && !real_->has_other_reader() ? recheck_soon() : update_state();
  });
}

void RelayedTerminal::route_input(std::string_view input) {
  if (prompt_.is_open()) return prompt_.receive(input);
  relay_->input().send(input);
  if (relay_->input().waiting() > max_waiting_input) real_->listen(false);
}

// A command that polls its input before it reads is never stopped for it. So lines that no other command
// of the pipeline takes, or that follow an `fg`, are passed on, and reading them stops it.
void RelayedTerminal::await_stray_lines() {
  auto watching = loop_.watch(real_->fd(), EPOLLIN, [this](uint32_t) {
    stray_lines_ = loop_.after(time_for_others_to_read, [this] {
      if (relay_->input().waiting() == 0) relay_->send_echoed_lines(real_->take_typed_lines());
      update_state();
    });
  });
  if (watching) stray_lines_ = std::move(*watching);
}

void RelayedTerminal::order(LeaderOrder::Kind kind, int signal) {
  const LeaderOrder order{kind, static_cast<uint8_t>(signal)};
  ::send(channel_.get(), &order, sizeof order, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Even a command that seems to run may just have been stopped for reaching for the terminal.
void RelayedTerminal::continue_command(bool in_foreground) {
  command_in_foreground_ = in_foreground;
  ++resumes_;
  order(in_foreground ? LeaderOrder::Kind::resume_in_foreground : LeaderOrder::Kind::resume_in_background,
        SIGCONT);
}

void RelayedTerminal::read_stop_report() {
  StopReport report{};
  if (::recv(channel_.get(), &report, sizeof report, MSG_DONTWAIT) != sizeof report) {
    stop_reports_ = {};
  } else if (report.resumes == resumes_) {
    command_stopped(report.signal);
  }
}

void RelayedTerminal::command_stopped(int signal) {
  const bool reached_for_terminal = (signal == SIGTTIN || signal == SIGTTOU) && !command_in_foreground_;
  if (reached_for_terminal) command_wants_terminal_ = true;
  if (reached_for_terminal && (real_->is_hung_up() || real_->in_foreground() || !suspend(signal))) {
    // If the terminal is not to be had, it waits for input on its pty instead of stopping again and again.
    command_in_foreground_ = true;
    update_state();
    return continue_command(true);
  }
  if (!reached_for_terminal) suspend(SIGTSTP);
  resume_after_stop();
}

// Stops execgate as its command has stopped, so that the shell takes over. False where none would.
bool RelayedTerminal::suspend(int signal) {
  // Ctrl-Z on a raw terminal has not reached the other processes of this job.
  const Stopping who = real_->claimed() || signal != SIGTSTP ? Stopping::whole_group : Stopping::self;
  prompt_.close();
  relay_->hold();
  real_->output().drain([] { return true; });
  stray_lines_ = {};
  real_->release();
  return stop_until_continued(signal, who);
}

void RelayedTerminal::resume_after_stop() {
  command_in_foreground_ = command_wants_terminal_ && real_->is_available();
  relay_->copy_size();
  update_state();
  continue_command(command_in_foreground_);
}

bool RelayedTerminal::stderr_is_full_screen(const Target& target) const {
  const auto status = target.stat_descriptor(STDERR_FILENO);
  return status && relay_->is_full_screen_on(*status);
}

// Only the session leader is execgate's child, and it has no reason to stay stopped.
void RelayedTerminal::child_stopped(int) {
  ::kill(leader_, SIGCONT);
}

void RelayedTerminal::signal_received(int signal, int code) {
  if (signal == SIGCONT) return resume_after_stop();
  if (signal == SIGWINCH) {
    prompt_.draw();
    const bool resized = relay_->copy_size();
    if (command_in_foreground_ && (resized || code == SI_KERNEL)) return;
  }
  if (is_ending_signal(signal)) {
    told_to_end_ = true;
    output_pipes_.note_ending_signal();
  }
  const bool to_group = is_for_whole_job(signal, code);
  order(to_group ? LeaderOrder::Kind::signal_group : LeaderOrder::Kind::signal_command, signal);
}

}  // namespace execgate
