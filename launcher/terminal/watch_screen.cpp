#include "launcher/terminal/watch_screen.hpp"

#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <deque>
#include <map>

#include "launcher/decide/control_client.hpp"
#include "launcher/decide/decision_text.hpp"
#include "launcher/terminal/job_control.hpp"
#include "launcher/terminal/question_queue.hpp"

namespace execgate {
namespace {

constexpr std::chrono::milliseconds run_search_interval{250};
constexpr std::chrono::milliseconds watch_frame_interval{20};
constexpr size_t max_feed_lines = 200;
constexpr size_t max_feed_width = 1000;

class WatchScreen {
 public:
  WatchScreen(EventLoop& loop, RealTerminal& terminal, std::string control_option)
      : loop_(loop),
        terminal_(terminal),
        control_option_(std::move(control_option)),
        screen_(terminal),
        queue_(loop, terminal, screen_,
               {.redraw = [this] { draw_soon(); },
                .answered = [this](const auto& run, const auto& id,
                                   const Answer& answer) { send(run, id, answer); },
                .intercept = [this](const Key& key) { return intercept(key); }}) {
    terminal.on_input = [this](std::string_view input) { queue_.receive(input); };
    terminal.on_lost = [this] { quit(128 + SIGHUP); };
  }

  Result<> enter() {
    while (!terminal_.in_foreground() && stop_until_continued(SIGTTOU, Stopping::self)) continue;
    if (!terminal_.claim(false)) return fail("the terminal is in use by another job");
    terminal_.listen(true);
    screen_.open();
    queue_.start_over();
    find_runs();
    draw_soon();
    return {};
  }

  // The runs are let go too, or their questions would wait for a watch that nobody sees.
  void leave() {
    while (!runs_.empty()) forget(std::string(runs_.begin()->first));
    if (terminal_.claimed()) screen_.close();
    terminal_.output().drain([] { return true; });
    terminal_.release();
  }

  void signal_received(int signal) {
    if (signal == SIGTSTP) return suspend(Stopping::self);
    if (signal == SIGWINCH || signal == SIGCONT) return draw_soon();
    if (!is_stop_signal(signal)) quit(128 + signal);
  }

  Result<int> outcome() const { return outcome_; }

 private:
  struct Run {
    ControlClient client;
    Subscription readable{};
  };
  struct FeedLine {
    Style style;
    std::string text;
  };

  void quit(Result<int> outcome) {
    outcome_ = std::move(outcome);
    loop_.stop();
  }

  void suspend(Stopping who) {
    leave();
    stop_until_continued(SIGTSTP, who);
    if (const auto entered = enter(); !entered) quit(Failure(entered.error()));
  }

  bool intercept(const Key& key) {
    const bool is_q = key.kind == Key::Kind::text && key.bytes == "q" && !queue_.is_writing_reason();
    if (key.kind == Key::Kind::suspend) suspend(Stopping::whole_group);
    if (key.kind == Key::Kind::interrupt || is_q) quit(0);
    return is_q || key.kind == Key::Kind::suspend || key.kind == Key::Kind::interrupt;
  }

  void find_runs() {
    for (const auto& path : answerable_sockets(control_option_)) {
      if (!runs_.contains(path)) std::ignore = join_run(path);  // a dead run's socket refuses
    }
    search_ = loop_.after(run_search_interval, [this] { find_runs(); });
  }

  Result<> join_run(const std::string& path) {
    Run run{TRY(ControlClient::connect(path))};
    TRY(run.client.request_decisions());
    run.readable = TRY(loop_.watch(run.client.fd(), EPOLLIN, [this, path](uint32_t) { read_events(path); }));
    runs_.emplace(path, std::move(run));
    draw_soon();
    return {};
  }

  void forget(const std::string& path) {
    queue_.remove(path, std::nullopt);
    runs_.erase(path);
  }

  void read_events(const std::string& path) {
    draw_soon();
    const auto events = runs_.at(path).client.receive();
    if (!events) return forget(std::string(path));
    for (const ControlEvent& event : *events) {
      if (const auto* raised = std::get_if<QuestionRaised>(&event)) {
        if (queue_.empty()) screen_.ring_bell();
        queue_.add(path, raised->question);
      } else if (const auto* resolved = std::get_if<QuestionResolved>(&event)) {
        queue_.remove(path, resolved->id);
      } else if (const auto* made = std::get_if<DecisionMade>(&event)) {
        if (const auto record = parse_audit_record(made->audit_line)) add_decision(*record);
      } else if (const auto& error = std::get<Acknowledged>(event).error; !error.empty()) {
        add_to_feed(Style::red, printable(error));
      }
    }
  }

  void send(const std::string& path, const std::string& id, const Answer& answer) {
    if (const auto sent = runs_.at(path).client.send_answer(id, answer); !sent) {
      add_to_feed(Style::red, printable(sent.error().message));
    }
  }

  void add_decision(const AuditRecord& record) {
    if (is_routine(record)) return;
    const auto text = DecisionText::of(record);
    const Style style = record.decision == Decision::deny ? Style::red
                        : record.asked                    ? Style::yellow
                                                          : Style::green;
    add_to_feed(style, fmt::format("{} {:5}  {}  ({})", text.clock, name_of(record.decision), text.action,
                                   text.cause));
  }

  void add_to_feed(Style style, std::string_view text) {
    feed_.push_front({style, clipped(text, max_feed_width)});
    if (feed_.size() > max_feed_lines) feed_.pop_back();
  }

  void draw_soon() {
    if (!frame_) frame_ = loop_.after(watch_frame_interval, [this] { draw(); });
  }

  void draw() {
    frame_ = {};
    if (terminal_.output().waiting() > 0) {
      queue_.start_over();
      return draw_soon();
    }
    const ScreenSize size = terminal_.size();
    Words lines = queue_.render(size);
    if (!lines.empty()) lines.emplace_back();
    const auto status =
        fmt::format(" execgate watch: {} run{}{}. Newest decisions first; q quits.", runs_.size(),
                    runs_.size() == 1 ? "" : "s", queue_.empty() ? ", no open question" : "");
    lines.push_back(title_bar(status, size.columns));
    for (auto line = feed_.begin(); line != feed_.end() && lines.size() < size.rows; ++line) {
      lines.push_back(styled(line->style, clipped(" " + line->text, size.columns)));
    }
    screen_.paint(lines);
  }

  EventLoop& loop_;
  RealTerminal& terminal_;
  std::string control_option_;
  OwnScreen screen_;
  QuestionQueue queue_;
  std::map<std::string, Run> runs_;  // by the path of the control socket
  std::deque<FeedLine> feed_;
  Result<int> outcome_ = 0;
  Subscription search_;
  Subscription frame_;
};

}  // namespace

Result<int> watch_runs(const std::string& control_option) {
  if (::isatty(STDIN_FILENO) == 0 || !RealTerminal::can_draw()) {
    return fail("watch needs a terminal (docker exec -it); scripts can use `execgate pending --json`");
  }
  const sigset_t handled =
      signal_set({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH});
  ::pthread_sigmask(SIG_BLOCK, &handled, nullptr);
  const Fd signals = TRY(owned(::signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
  const auto loop = TRY(EventLoop::create());
  const auto terminal = TRY(RealTerminal::find(*loop));
  WatchScreen screen(*loop, *terminal, control_option);
  const auto watching = TRY(loop->watch(signals.get(), EPOLLIN, [&](uint32_t) {
    signalfd_siginfo received{};
    if (::read(signals.get(), &received, sizeof received) > 0)
      screen.signal_received(static_cast<int>(received.ssi_signo));
  }));
  TRY(screen.enter());
  loop->run();
  screen.leave();
  return screen.outcome();
}

}  // namespace execgate
