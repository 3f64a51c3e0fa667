#pragma once

#include <linux/filter.h>

#include <array>
#include <cstdint>
#include <span>

#include "launcher/kernel/filter/filter_rules.hpp"

namespace execgate {

// The build generates the definition from the rules in launcher/kernel/filter.
std::span<const sock_filter> filter_program(FilterVariant variant);

struct SystemCallName {
  uint32_t arch;  // an AUDIT_ARCH_ value
  int number;
  const char* name;
};

// Every call that a rule names, on every ABI; sorted by arch and number.
std::span<const SystemCallName> system_call_names();

}  // namespace execgate
