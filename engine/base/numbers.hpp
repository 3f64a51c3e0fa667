#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace execgate {

// The number that a text begins with, or zero.
inline uint64_t number_in(std::string_view text, int base = 10) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number, base);
  return number;
}

}  // namespace execgate
