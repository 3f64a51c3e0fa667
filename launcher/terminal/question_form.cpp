#include "launcher/terminal/question_form.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace execgate {
namespace {

constexpr std::string_view choice_letters = " yrapn";  // in the order of Choice
constexpr size_t max_reason_length = 1000;

size_t less_by(size_t whole, size_t part) {
  return whole - std::min(whole, part);
}

std::string_view heading_of(ActionKind kind) {
  return std::array{"Run this command?", "Connect to this host?", "Write to this file?"}.at(
      static_cast<size_t>(kind));
}

}  // namespace

void QuestionForm::start_over() {
  listening_ = false;
  choice_ = Choice::none;
  reason_.clear();
}

std::optional<Answer> QuestionForm::press(const Key& key) {
  if (key.kind == Key::Kind::page_up) {
    first_line_ = less_by(first_line_, page_);
  } else if (key.kind == Key::Kind::page_down) {
    first_line_ += page_;
  } else if (listening_ && (key.kind == Key::Kind::up || key.kind == Key::Kind::down)) {
    move_choice(key.kind == Key::Kind::down);
  } else if (key.kind == Key::Kind::enter && choice_ != Choice::none) {
    if (choice_ == Choice::deny) return Answer{.approved = false, .reason = reason_};
    return Answer{.approved = true, .scope = scope_of(choice_)};
  } else if (key.kind != Key::Kind::reply && !(listening_ && type(key))) {
    start_over();
  }
  return std::nullopt;
}

std::vector<QuestionForm::Choice> QuestionForm::offered() const {
  std::vector<Choice> choices{Choice::once, Choice::run, Choice::always, Choice::prefix};
  std::erase_if(choices, [&](Choice choice) { return !question_.offers(scope_of(choice)); });
  choices.push_back(Choice::deny);
  return choices;
}

void QuestionForm::move_choice(bool down) {
  auto choices = offered();
  if (!down) std::ranges::reverse(choices);
  const auto current = std::ranges::find(choices, choice_);
  choice_ = choices.end() - current <= 1 ? choices.front() : *std::next(current);
}

// False for a key that means nothing here.
bool QuestionForm::type(const Key& key) {
  if (choice_ != Choice::deny) {
    if (key.kind != Key::Kind::text) return false;
    const auto choices = offered();
    const auto found =
        std::ranges::find(choices, std::tolower(static_cast<unsigned char>(key.bytes.front())),
                          [](Choice choice) { return choice_letters[static_cast<size_t>(choice)]; });
    if (found != choices.end()) choice_ = *found;
    return found != choices.end();
  }
  if (key.kind == Key::Kind::backspace) {
    if (reason_.empty()) choice_ = Choice::none;
    while (!reason_.empty() && (reason_.back() & 0xc0) == 0x80) reason_.pop_back();
    if (!reason_.empty()) reason_.pop_back();
    return true;
  }
  if (key.kind != Key::Kind::text && key.kind != Key::Kind::pasted) return false;
  for (const char byte : key.bytes.substr(0, max_reason_length - reason_.size())) {
    reason_ += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
  }
  return true;
}

// Each line of the sandbox's text starts with a bar or an indent, so none can pass for a line of the form.
Words QuestionForm::detail_lines(size_t columns) const {
  Words lines;
  for (const auto& line : wrapped(printable(question_.target), less_by(columns, 4))) {
    lines.push_back(fmt::format(" {} {}", styled(Style::yellow, "|"), styled(Style::bold, line)));
  }
  lines.emplace_back();
  const auto add = [&](std::string_view label, const std::string& value) {
    if (value.empty()) return;
    for (const auto& line : wrapped(printable(value), less_by(columns, 16))) {
      lines.push_back(styled(Style::dim, fmt::format("   {:12}", std::exchange(label, ""))) + line);
    }
  };
  if (question_.details.has_unseen_code)
    add("code", "UNSEEN: it comes through a pipe or the input, and can be anything");
  for (const std::string& entry : question_.details.variables) add("variable", entry);
  add("user", question_.user);
  add("for group", join(question_.reserved_for, ", "));
  add("program", question_.exe);
  add("folder", question_.cwd);
  add("started by", join(question_.chain, " > "));
  add("rule", question_.rule.empty() ? "none matches, and the default is to ask" : question_.rule);
  return lines;
}

std::string QuestionForm::choice_line(Choice choice, size_t columns) const {
  const std::string place = question_.kind == ActionKind::command ? "folder" : "workspace";
  std::string label = "Allow once";
  if (choice == Choice::run) {
    label = question_.kind == ActionKind::file_write ? "Allow all writes in the workspace for this run"
                                                     : "Allow for this run";
  } else if (choice == Choice::always) {
    label = "Always allow in this " + place + ": save " + printable(question_.id);
  } else if (choice == Choice::prefix) {
    label = "Always allow in this workspace: " + printable(question_.details.prefix);
  } else if (choice == Choice::deny) {
    label = choice_ != Choice::deny
                ? "Deny, with a reason for the model if you like"
                : "Deny. Reason: " + clipped_at_start(printable(reason_), less_by(columns, 22)) + "_";
  }
  const char letter = choice_letters[static_cast<size_t>(choice)];
  const auto line = clipped(fmt::format(" {} {}  {}", choice == choice_ ? '>' : ' ', letter, label), columns);
  if (!listening_) return styled(Style::dim, line);
  return choice == choice_ ? styled(Style::reverse, line) : line;
}

std::string QuestionForm::hint() const {
  if (!listening_) return " Keys count after a short pause.";
  return choice_ == Choice::none ? " Choose by letter or arrow, then press Enter."
                                 : " Press Enter to confirm.";
}

Words QuestionForm::render(ScreenSize size, std::string_view place) {
  const auto choices = offered();
  const Words details = detail_lines(size.columns);
  const size_t essential = choices.size() + 2;
  const bool spacious = size.rows >= essential + 3 + std::min<size_t>(details.size(), 8);
  const size_t room = std::max<size_t>(less_by(size.rows, essential + (spacious ? 3 : 0)), 2);
  page_ = details.size() <= room ? details.size() : room - 1;
  first_line_ = std::min(first_line_, details.size() - page_);

  Words lines{title_bar(fmt::format(" execgate: {}  {}", heading_of(question_.kind), place), size.columns)};
  if (spacious) lines.emplace_back();
  std::ranges::copy(std::span(details).subspan(first_line_, page_), std::back_inserter(lines));
  if (page_ < details.size()) {
    const auto warning = fmt::format(" NOT ALL SHOWN: lines {}-{} of {}. PgUp and PgDn scroll.",
                                     first_line_ + 1, first_line_ + page_, details.size());
    lines.push_back(styled(Style::reverse, clipped(warning, size.columns)));
  }
  if (spacious) lines.emplace_back();
  for (const Choice choice : choices) lines.push_back(choice_line(choice, size.columns));
  if (spacious) lines.emplace_back();
  lines.push_back(styled(Style::dim, clipped(hint(), size.columns)));
  lines.resize(std::min(lines.size(), size.rows));
  return lines;
}

}  // namespace execgate
