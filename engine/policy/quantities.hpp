#pragma once

#include "engine/base/policy.hpp"
#include "engine/base/result.hpp"

namespace execgate {

enum class Unit { count, bytes, seconds };

// "4096", "512M", "90d" or "unlimited". An error is the cause alone.
Result<uint64_t> parse_quantity(std::string_view text, Unit unit);
// In the largest unit that divides it.
std::string quantity_text(uint64_t value, Unit unit);

}  // namespace execgate
