#pragma once

#include <string_view>

namespace execgate {

// Some editors start a UTF-8 file with it.
constexpr std::string_view utf8_byte_order_mark = "\xEF\xBB\xBF";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(utf8_byte_order_mark) ? utf8_byte_order_mark.size() : 0);
}

}  // namespace execgate
