#pragma once

#include <list>

#include "launcher/base/event_loop.hpp"
#include "launcher/terminal/own_screen.hpp"
#include "launcher/terminal/question_form.hpp"

namespace execgate {

// The open questions on a screen, shown one at a time, and the keys that answer them. The prompt and
// `execgate watch` both use it. `run` tells the questions of several runs apart.
class QuestionQueue {
 public:
  struct Handlers {
    std::function<void()> redraw;
    std::function<void(const std::string& run, const std::string& id, const Answer&)> answered;
    // Sees every key first; true where it has dealt with it.
    std::function<bool(const Key&)> intercept;
    // Another process has written over the screen, which has been cleared since.
    std::function<void()> overwritten = [] {};
  };
  QuestionQueue(EventLoop& loop, RealTerminal& terminal, OwnScreen& screen, Handlers handlers)
      : loop_(loop), terminal_(terminal), screen_(screen), handlers_(std::move(handlers)) {}

  bool empty() const { return entries_.empty(); }
  bool is_writing_reason() const { return !empty() && entries_.front().form.is_writing_reason(); }

  // These do not redraw.
  void add(const std::string& run, const Question& question);
  // Without an id, all of the run's questions.
  void remove(const std::string& run, const std::optional<std::string>& id);
  // For when the screen comes into view.
  void start_over();
  // Input has gone elsewhere meanwhile, and with it the end of any paste that was under way.
  void forget_input() { decoder_ = {}; }

  void receive(std::string_view input);
  // Answers the question on show, if there is one.
  void answer(const Answer& answer);
  Words render(ScreenSize size);

 private:
  struct Entry {
    std::string run;
    QuestionForm form;
  };
  void await_silence();
  void guard_screen();
  void restore_screen();

  EventLoop& loop_;
  RealTerminal& terminal_;
  OwnScreen& screen_;
  Handlers handlers_;
  KeyDecoder decoder_;
  std::list<Entry> entries_;
  Subscription silence_;
  Subscription next_screen_check_;
};

}  // namespace execgate
