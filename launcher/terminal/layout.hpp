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

// Output that opens a screen of execgate's own, whatever state a program left the terminal in: it ends any
// sequence, VT52 mode and printing, saves the cursor, and resets colours, character sets, margins and
// whatever holds drawing back. It selects UTF-8, outside which the bytes of a letter can be controls.
constexpr std::string_view open_own_screen =
    "\x18\x1b\\\x1b<\x1b[4i\x1b%G"
    "\x1b[?1049h\x1b[0m\x1b(B\x0f\x1b[?6l\x1b[?69l\x1b[4l\x1b[?2026l\x1b[?25l\x1b[?2004h\x1b[2J";
constexpr std::string_view close_own_screen = "\x1b[2J\x1b[H\x1b[?2004l\x1b[?25h\x1b[?1049l";

// Output that covers the top rows of another program's screen.
std::string banner(std::string_view text, ScreenSize size);
// Output that replaces all that the screen shows.
std::string painted(const Words& lines, ScreenSize size);

}  // namespace execgate
