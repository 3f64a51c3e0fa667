#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>

#include "launcher/kernel/filter_features.hpp"

// The build generates the definitions from the rules in launcher/kernel/filter.
namespace execgate {

std::span<const sock_filter> filter_program(FilterFeatures features);

struct SystemCallName {
  uint32_t arch;  // an AUDIT_ARCH_ value
  int number;
  const char* name;
};

// Every call that a rule names, and the open calls, on every ABI; sorted by arch and number.
std::span<const SystemCallName> system_call_names();

}  // namespace execgate
