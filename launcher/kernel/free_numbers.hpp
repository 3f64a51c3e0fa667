#pragma once

#include "launcher/kernel/filter/trapped_numbers.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

constexpr int first_trapped_number = trapped_fd_bits + 0xff;

bool is_free_number(const Target& target, int number);
// A descriptor number for Call::add_fd(). The search goes down from `start`, and then on to higher ranges.
Result<int> free_trapped_number(const Target& target, int start = first_trapped_number);

}  // namespace execgate
