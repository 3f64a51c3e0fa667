#include "launcher/terminal/question_queue.hpp"

#include <algorithm>

namespace execgate {
namespace {

// Longer than the gaps in typing, and shorter than reading a question takes.
constexpr std::chrono::milliseconds silence_before_keys_count{600};
constexpr std::chrono::milliseconds screen_check_interval{100};

}  // namespace

void QuestionQueue::add(const std::string& run, const Question& question) {
  entries_.push_back({run, QuestionForm(question)});
  if (entries_.size() == 1) start_over();
}

void QuestionQueue::remove(const std::string& run, const std::optional<std::string>& id) {
  const auto matches = [&](const Entry& entry) {
    return entry.run == run && (!id || entry.form.question().id == *id);
  };
  const bool was_on_show = !empty() && matches(entries_.front());
  entries_.remove_if(matches);
  if (was_on_show) start_over();
}

void QuestionQueue::start_over() {
  if (!empty()) entries_.front().form.start_over();
  await_silence();
  guard_screen();
}

void QuestionQueue::guard_screen() {
  if (empty() || next_screen_check_) return;
  next_screen_check_ = loop_.after(screen_check_interval, [this] {
    next_screen_check_ = {};
    restore_screen();
    guard_screen();
  });
}

// No key counts until the true question has been on show, undisturbed, for a whole silence.
void QuestionQueue::restore_screen() {
  if (!screen_.is_overwritten()) return;
  handlers_.overwritten();
  if (terminal_.output().waiting() == 0) {
    screen_.close();
    screen_.open();
  }
  start_over();
  handlers_.redraw();
}

void QuestionQueue::await_silence() {
  const bool was_visible = terminal_.output().waiting() == 0;
  silence_ = loop_.after(silence_before_keys_count, [this, was_visible] {
    // A silence counts only if the question was there to be read, and no key is waiting unseen.
    if (!empty() && terminal_.claimed() && (!was_visible || terminal_.has_input())) return await_silence();
    decoder_.note_silence();
    if (empty()) return;
    entries_.front().form.note_silence();
    handlers_.redraw();
  });
}

void QuestionQueue::receive(std::string_view input) {
  restore_screen();
  const auto keys = decoder_.decode(input);
  const auto is_reply = [](const Key& key) { return key.kind == Key::Kind::reply; };
  if (keys.empty() || !std::ranges::all_of(keys, is_reply)) await_silence();
  for (const Key& key : keys) {
    if (handlers_.intercept(key) || empty()) continue;
    if (key.kind == Key::Kind::tab) {
      entries_.splice(entries_.end(), entries_, entries_.begin());
      start_over();
    } else if (const auto given = entries_.front().form.press(key)) {
      answer(*given);
    }
  }
  handlers_.redraw();
}

void QuestionQueue::answer(const Answer& answer) {
  if (empty()) return;
  // The handler may remove the entry.
  const std::string run = entries_.front().run;
  const std::string id = entries_.front().form.question().id;
  start_over();
  handlers_.answered(run, id, answer);
}

Words QuestionQueue::render(ScreenSize size) {
  if (empty()) return {};
  const size_t others = entries_.size() - 1;
  return entries_.front().form.render(size, others == 0 ? "" : fmt::format("({} more: Tab)", others));
}

}  // namespace execgate
