#pragma once

#include "launcher/decide/question.hpp"
#include "launcher/terminal/key_decoder.hpp"
#include "launcher/terminal/layout.hpp"

namespace execgate {

// One question and the state of its answer. An answer takes a silence, then a choice, then Enter; any stray
// key starts that over. So keys that were meant for the agent answer nothing.
class QuestionForm {
 public:
  explicit QuestionForm(Question question) : question_(std::move(question)) {}

  const Question& question() const { return question_; }
  bool is_writing_reason() const { return choice_ == Choice::deny; }

  void note_silence() { listening_ = true; }
  void start_over();
  std::optional<Answer> press(const Key& key);

  // At most `size.rows` lines. `place` says which of several questions this is.
  Words render(ScreenSize size, std::string_view place);

 private:
  // The approvals are in the order of Scope.
  enum class Choice { none, once, run, always, prefix, deny };
  static Scope scope_of(Choice choice) { return static_cast<Scope>(static_cast<int>(choice) - 1); }
  std::vector<Choice> offered() const;
  void move_choice(bool down);
  bool type(const Key& key);
  Words detail_lines(size_t columns) const;
  std::string choice_line(Choice choice, size_t columns) const;
  std::string hint() const;

  Question question_;
  bool listening_ = false;
  Choice choice_ = Choice::none;
  std::string reason_;
  size_t first_line_ = 0;  // of the details, where they do not fit
  size_t page_ = 1;
};

}  // namespace execgate
