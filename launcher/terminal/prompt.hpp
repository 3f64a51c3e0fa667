#pragma once

#include "launcher/decide/desk.hpp"
#include "launcher/terminal/question_queue.hpp"

namespace execgate {

// Puts the desk's questions to the person at the run's own terminal.
class TerminalPrompt final : private Approver {
 public:
  struct Handlers {
    // has_questions() may have changed. Never runs from inside a call by the owner or the desk.
    std::function<void()> changed;
    std::function<void(std::string_view)> reply_for_program;
    std::function<void()> interrupt;
    std::function<void()> suspend;
    std::function<void()> overwritten = [] {};
  };
  TerminalPrompt(EventLoop& loop, Desk& desk, RealTerminal& terminal, Handlers handlers);

  // Only while it is attached does a question wait for it.
  void set_attached(bool attached);
  bool has_questions() const { return !queue_.empty(); }
  // Whether any question is open, attached or not.
  bool is_needed() const { return attachment_ ? has_questions() : !desk_.open_questions().empty(); }

  // The terminal must be claimed, and in a shell's modes.
  void open();
  void close() { screen_.close(); }
  bool is_open() const { return screen_.is_open(); }
  bool can_notice_other_output() { return screen_.can_notice_others(); }
  void draw();
  void receive(std::string_view input) { queue_.receive(input); }

 private:
  void requested(const Question& question) override;
  void resolved(const Question& question, Ending ending, const Answer& answer) override;
  void announce_change();
  void pass_answer(const std::string& id, const Answer& answer);
  bool intercept(const Key& key);

  EventLoop& loop_;
  Desk& desk_;
  RealTerminal& terminal_;
  Handlers handlers_;
  OwnScreen screen_;
  QuestionQueue queue_;
  std::string problem_;
  Subscription change_;
  Subscription redraw_;
  Subscription attachment_;
};

}  // namespace execgate
