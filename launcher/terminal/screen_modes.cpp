#include "launcher/terminal/screen_modes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace execgate {
namespace {

// Cursor keys, side margins, the mouse, focus, paste, synchronised output, theme and size reports.
constexpr std::array modes_off_in_a_shell{1,    69,   1000, 1002, 1003, 1004, 1005,
                                          1006, 1015, 1016, 2004, 2026, 2031, 2048};
// Wrapping, and the cursor.
constexpr std::array modes_on_in_a_shell{7, 25};
constexpr std::array alternate_screen_modes{47, 1047, 1049};
constexpr size_t max_keyboard_stack = 16;
constexpr std::string_view cancel_sequence = "\x18\x1b\\";

int leading_number(std::string_view text, int absent) {
  std::from_chars(text.data(), text.data() + text.size(), absent);
  return absent;
}

std::string mode_sequence(int mode, bool on) {
  return fmt::format("\x1b[?{}{}", mode, on ? 'h' : 'l');
}

// Setting a scroll region moves the cursor.
std::string region_sequence(std::string_view region) {
  return fmt::format("\0337\x1b[{}r\0338", region);
}

std::string pushes_of(const Words& stack) {
  std::string out;
  for (const auto& flags : stack) out += fmt::format("\x1b[>{}u", flags);
  return out;
}

std::string pops_of(const Words& stack) {
  return stack.empty() ? "" : fmt::format("\x1b[<{}u", stack.size());
}

// The bytes at the end of `text` that only begin a UTF-8 character.
std::string_view cut_character(std::string_view text) {
  for (size_t length = 1; length <= std::min<size_t>(text.size(), 3); ++length) {
    const auto leading_ones = std::countl_one(static_cast<unsigned char>(text[text.size() - length]));
    if (leading_ones == 1) continue;
    return static_cast<size_t>(leading_ones) > length ? text.substr(text.size() - length) : "";
  }
  return "";
}

// Bulk output is little else, so it is skipped without the scanner.
size_t length_of_text_and_colours(std::string_view output) {
  for (size_t start = 0, end = 0; (start = output.find('\x1b', end)) != std::string_view::npos;) {
    for (end = start + 2; end < output.size() && output[end] >= '0' && output[end] <= ';';) ++end;
    if (end >= output.size() || output[start + 1] != '[' || output[end] != 'm') return start;
  }
  return output.size();
}

}  // namespace

void ScreenModes::observe(std::string_view output) {
  partial_character_.append(output.substr(output.size() - std::min<size_t>(output.size(), 3)));
  partial_character_ = std::string(cut_character(partial_character_));
  while (!output.empty()) {
    if (scanner_.unfinished().empty()) output.remove_prefix(length_of_text_and_colours(output));
    const auto piece = scanner_.next(output);
    if (piece && piece->is_sequence) observe_sequence(piece->bytes);
  }
}

void ScreenModes::observe_sequence(std::string_view sequence) {
  if (sequence == "\x1b=" || sequence == "\x1b>") application_keypad_ = sequence == "\x1b=";
  if (sequence == "\033c") *this = ScreenModes();
  if (sequence.size() < 3 || sequence[1] != '[') return;
  const char final = sequence.back();
  const std::string_view parameters = sequence.substr(2, sequence.size() - 3);
  if (final == 'm' && parameters.starts_with(">4")) {
    other_keys_ = parameters == ">4;1" || parameters == ">4;2" ? sequence : "";
  }
  if (final == 'r' && parameters.find_first_not_of("0123456789;") == std::string_view::npos) {
    scroll_region_ = parameters;
  }
  if (final == 'u' && !parameters.empty()) observe_keyboard(parameters.front(), parameters.substr(1));
  if ((final == 'h' || final == 'l') && parameters.starts_with('?')) {
    for (const auto mode : split(parameters.substr(1), ';'))
      observe_mode(leading_number(mode, 0), final == 'h');
  }
}

void ScreenModes::observe_mode(int mode, bool on) {
  const auto among = [&](const auto& modes) { return std::ranges::count(modes, mode) > 0; };
  if (among(alternate_screen_modes)) {
    alternate_ = on ? mode : 0;
    scroll_region_.clear();
  } else if (on ? among(modes_off_in_a_shell) : among(modes_on_in_a_shell)) {
    changed_[mode] = on;
  } else {
    changed_.erase(mode);
  }
}

void ScreenModes::observe_keyboard(char operation, std::string_view parameters) {
  Words& stack = keyboard_flags_.at(on_alternate_screen() ? 1 : 0);
  const auto drop = [&](size_t count) { stack.resize(stack.size() - std::min(count, stack.size())); };
  if (operation == '<') drop(static_cast<size_t>(leading_number(parameters, 1)));
  if (operation == '=') drop(1);
  if ((operation == '>' || operation == '=') && stack.size() < max_keyboard_stack) {
    stack.push_back(std::to_string(leading_number(parameters, 0)));
  }
}

std::string_view ScreenModes::unfinished() const {
  return scanner_.unfinished().empty() ? partial_character_ : scanner_.unfinished();
}

std::string ScreenModes::leave() const {
  std::string out(scanner_.unfinished().empty() ? "" : cancel_sequence);
  if (!scroll_region_.empty()) out += region_sequence("");
  if (on_alternate_screen()) out += pops_of(keyboard_flags_[1]) + mode_sequence(alternate_, false);
  out += pops_of(keyboard_flags_[0]);
  for (const auto& [mode, on] : changed_) out += mode_sequence(mode, !on);
  if (!other_keys_.empty()) out += "\x1b[>4m";
  if (application_keypad_) out += "\x1b>";
  return out;
}

std::string ScreenModes::reenter() const {
  std::string out = pushes_of(keyboard_flags_[0]);
  if (on_alternate_screen()) out += mode_sequence(alternate_, true) + pushes_of(keyboard_flags_[1]);
  if (!scroll_region_.empty()) out += region_sequence(scroll_region_);
  for (const auto& [mode, on] : changed_) out += mode_sequence(mode, on);
  if (application_keypad_) out += "\x1b=";
  return out.append(other_keys_).append(unfinished());
}

std::string ScreenModes::interject(std::string_view text) const {
  return std::string(scanner_.unfinished().empty() ? "" : cancel_sequence).append(text).append(unfinished());
}

}  // namespace execgate
