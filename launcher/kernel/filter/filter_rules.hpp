#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "launcher/kernel/filter_variant.hpp"

namespace execgate {

struct ArgumentTest {
  enum class Kind { masked_equal, not_equal };
  unsigned index;
  Kind kind;
  uint64_t value;
  uint64_t mask = 0;

  bool holds(uint64_t argument) const {
    return kind == Kind::not_equal ? argument != value : (argument & mask) == value;
  }
};

// The kernel ignores the upper half of an int argument, so the filter must too.
constexpr ArgumentTest int_is(unsigned index, uint32_t value) {
  return {index, ArgumentTest::Kind::masked_equal, value, UINT32_MAX};
}
constexpr ArgumentTest masked_is(unsigned index, uint64_t mask, uint64_t value) {
  return {index, ArgumentTest::Kind::masked_equal, value, mask};
}
constexpr ArgumentTest has_bits(unsigned index, uint64_t bits) {
  return masked_is(index, bits, bits);
}
constexpr ArgumentTest is_nonzero(unsigned index) {
  return {index, ArgumentTest::Kind::not_equal, 0};
}

// What the filter does with each call, on every ABI that has it; a call with no rule runs. A rule applies
// where all of its tests hold, and no two rules with different actions may apply to one call.
// Calls numbered from 452 up fail with ENOSYS unless the generator lists them as harmless.
struct FilterRules {
  struct Rule {
    const char* name;
    std::optional<Gate> gate;  // none where the call fails
    int code;
    std::vector<ArgumentTest> tests;
  };

  void trap(Gate gate, const char* name, std::vector<ArgumentTest> tests = {}) {
    rules.push_back({name, gate, 0, std::move(tests)});
  }
  // A code of 0 reports success without doing anything.
  void fail(const char* name, int code, std::vector<ArgumentTest> tests = {}) {
    rules.push_back({name, std::nullopt, code, std::move(tests)});
  }

  std::vector<Rule> rules;
};

// The one table: the build compiles it into the filter, and the listener routes held calls by it.
FilterRules rules_for(FilterVariant variant);

void add_process_rules(FilterRules& filter, FilterVariant variant);
void add_network_rules(FilterRules& filter, FilterVariant variant);
void add_file_rules(FilterRules& filter, FilterVariant variant);

}  // namespace execgate
