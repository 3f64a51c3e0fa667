#include "launcher/kernel/free_numbers.hpp"

namespace execgate {

bool is_free_number(const Target& target, int number) {
  return !target.read_entry_link(fmt::format("fd/{}", number));
}

// Installing at a number replaces what is there. The kernel gives the target's other threads the lowest free
// number meanwhile, so one is taken that has several free ones below it.
Result<int> free_trapped_number(const Target& target, int start) {
  constexpr int margin = 64;
  constexpr int highest_number = 1 << 20;
  for (int top = start; top < highest_number; top = (top | 0xff) + 0x400) {
    const int first = top & ~0xff;
    for (int number = top; number >= first; --number) {
      if (!is_free_number(target, number)) continue;
      if (is_free_number(target, number - margin) || is_free_number(target, first - 1)) return number;
      break;
    }
  }
  return system_failure("descriptor", EMFILE);
}

}  // namespace execgate
