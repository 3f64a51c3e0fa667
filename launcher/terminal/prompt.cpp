#include "launcher/terminal/prompt.hpp"

namespace execgate {

TerminalPrompt::TerminalPrompt(EventLoop& loop, Desk& desk, RealTerminal& terminal, Handlers handlers)
    : loop_(loop),
      desk_(desk),
      terminal_(terminal),
      handlers_(std::move(handlers)),
      screen_(terminal),
      queue_(
          loop, terminal, screen_,
          {.redraw = [this] { draw(); },
           .answered = [this](const auto&, const auto& id, const Answer& answer) { pass_answer(id, answer); },
           .intercept = [this](const Key& key) { return intercept(key); },
           .overwritten = handlers_.overwritten}) {}

void TerminalPrompt::set_attached(bool attached) {
  if (attached == static_cast<bool>(attachment_)) return;
  attachment_ = attached ? desk_.attach(*this) : Subscription();
  if (!attached) queue_.remove("", std::nullopt);
}

void TerminalPrompt::requested(const Question& question) {
  queue_.add("", question);
  announce_change();
}

void TerminalPrompt::resolved(const Question& question, Ending, const Answer&) {
  problem_.clear();
  queue_.remove("", question.id);
  announce_change();
}

void TerminalPrompt::announce_change() {
  change_ = loop_.after({}, handlers_.changed);
}

void TerminalPrompt::open() {
  if (is_open()) return;
  screen_.open();
  screen_.ring_bell();
  queue_.forget_input();
  queue_.start_over();
}

void TerminalPrompt::draw() {
  if (!is_open() || queue_.empty()) return;
  if (terminal_.output().waiting() > 0) {  // frames must not pile up for a terminal that has stalled
    queue_.start_over();
    redraw_ = loop_.after(std::chrono::milliseconds(50), [this] { draw(); });
    return;
  }
  const ScreenSize size = terminal_.size();
  Words lines = queue_.render(size);
  if (!problem_.empty()) {
    lines.resize(std::min(lines.size(), size.rows - 1));
    lines.push_back(styled(Style::red, clipped(" " + printable(problem_), size.columns)));
  }
  screen_.paint(lines);
}

void TerminalPrompt::pass_answer(const std::string& id, const Answer& answer) {
  const auto taken = desk_.answer(id, answer);
  if (!taken) problem_ = taken.error().message;
}

bool TerminalPrompt::intercept(const Key& key) {
  if (key.kind == Key::Kind::reply) {
    handlers_.reply_for_program(key.bytes);
  } else if (key.kind == Key::Kind::interrupt) {
    handlers_.interrupt();
    queue_.answer({.approved = false});
  } else if (key.kind == Key::Kind::suspend) {
    handlers_.suspend();
  } else {
    return false;
  }
  return true;
}

}  // namespace execgate
