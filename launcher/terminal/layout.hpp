#pragma once

#include "engine/base/text.hpp"

namespace execgate {

struct ScreenSize {
  size_t rows = 24;
  size_t columns = 80;
};

// The values are SGR parameters.
enum class Style { bold = 1, dim = 2, reverse = 7, red = 31, green = 32, yellow = 33 };
std::string styled(Style style, std::string_view text);

// These take printable() text. A character that might be wide counts as two columns, so nothing overflows.
Words wrapped(std::string_view text, size_t columns);
std::string clipped(std::string_view text, size_t columns);
std::string clipped_at_start(std::string_view text, size_t columns);
std::string title_bar(std::string_view text, size_t columns);

// Output that covers the top rows of another program's screen.
std::string banner(std::string_view text, ScreenSize size);
// Output that replaces all that the screen shows.
std::string painted(const Words& lines, ScreenSize size);

}  // namespace execgate
