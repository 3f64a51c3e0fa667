#pragma once

#include <linux/filter.h>

#include <string_view>

#include "launcher/kernel/filter/filter_rules.hpp"

namespace execgate {

// libseccomp's tokens for every ABI of a processor, "x86_64" or "aarch64", the native one first.
std::vector<uint32_t> abis_of(std::string_view processor);

// Throws std::runtime_error for a rule that libseccomp rejects.
std::vector<sock_filter> compile_filter(const FilterRules& filter, std::string_view processor);

}  // namespace execgate
