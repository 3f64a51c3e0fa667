#include "engine/policy/quantities.hpp"

#include <charconv>
#include <span>

namespace execgate {
namespace {

struct Suffix {
  std::string_view text;
  uint64_t factor;
};

// The largest first.
std::span<const Suffix> suffixes_of(Unit unit) {
  static constexpr Suffix none[] = {{"", 1}};
  static constexpr Suffix sizes[] = {{"T", 1ULL << 40}, {"G", 1 << 30}, {"M", 1 << 20}, {"K", 1 << 10}};
  static constexpr Suffix times[] = {{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}};
  if (unit == Unit::count) return none;
  return unit == Unit::bytes ? sizes : times;
}

}  // namespace

Result<uint64_t> parse_quantity(std::string_view text, Unit unit) {
  constexpr size_t max_digits = 7;  // so that nothing made from it overflows
  if (text == "unlimited") return unlimited;
  uint64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  const auto digits = static_cast<size_t>(end - text.begin());
  for (const Suffix& suffix : suffixes_of(unit)) {
    if (text.substr(digits) == suffix.text && digits > 0 && digits <= max_digits && text[0] != '0')
      return number * suffix.factor;
  }
  return fail("expected a whole number from 1 to 9999999{}, or unlimited",
              std::array{"", " with K, M, G or T, as in 4G", " with s, m, h or d, as in 90m"}.at(
                  static_cast<size_t>(unit)));
}

std::string quantity_text(uint64_t value, Unit unit) {
  for (const Suffix& suffix : suffixes_of(unit)) {
    if (value != unlimited && value % suffix.factor == 0)
      return fmt::format("{}{}", value / suffix.factor, suffix.text);
  }
  return "unlimited";
}

}  // namespace execgate
