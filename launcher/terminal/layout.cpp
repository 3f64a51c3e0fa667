#include "launcher/terminal/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace execgate {
namespace {

constexpr size_t max_banner_rows = 3;
constexpr std::string_view cut_mark = "...";

// East Asian terminals show even Greek, Cyrillic and accented letters wide.
size_t columns_of(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  if ((value & 0xc0) == 0x80) return 0;
  return value >= 0x80 ? 2 : 1;
}

// How many bytes from the start of `text` fit.
size_t bytes_that_fit(std::string_view text, size_t columns) {
  size_t length = 0;
  for (size_t used = 0; length < text.size() && (used += columns_of(text[length])) <= columns;) ++length;
  return length;
}

}  // namespace

std::string styled(Style style, std::string_view text) {
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

Words wrapped(std::string_view text, size_t columns) {
  Words lines;
  do {
    lines.emplace_back(text.substr(0, bytes_that_fit(text, std::max<size_t>(columns, 2))));
    text.remove_prefix(lines.back().size());
  } while (!text.empty());
  return lines;
}

std::string clipped(std::string_view text, size_t columns) {
  if (bytes_that_fit(text, columns) == text.size()) return std::string(text);
  const std::string_view mark = cut_mark.substr(0, columns);
  return std::string(text.substr(0, bytes_that_fit(text, columns - mark.size()))).append(mark);
}

std::string clipped_at_start(std::string_view text, size_t columns) {
  while (bytes_that_fit(text, columns) < text.size() || (!text.empty() && columns_of(text.front()) == 0)) {
    text.remove_prefix(1);
  }
  return std::string(text);
}

std::string title_bar(std::string_view text, size_t columns) {
  return styled(Style::reverse, fmt::format("{:{}}", clipped(text, columns), columns));
}

std::string banner(std::string_view text, ScreenSize size) {
  Words lines = wrapped(clipped(text, size.columns * max_banner_rows), size.columns);
  for (auto& line : lines) line = title_bar(line, size.columns);
  return "\0337\x1b[0m" + painted(lines, {lines.size(), size.columns}) + "\0338";
}

std::string painted(const Words& lines, ScreenSize size) {
  std::string out;
  for (size_t row = 0; row < size.rows; ++row) {
    out += fmt::format("\x1b[{}H\x1b[2K{}", row + 1, row < lines.size() ? lines[row] : "");
  }
  return out;
}

}  // namespace execgate
