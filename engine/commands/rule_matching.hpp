#pragma once

#include "engine/commands/readings.hpp"
#include "engine/commands/rule_index.hpp"

namespace execgate {

// What a command really is: all that an allow, or an exception, may match.
struct TrueReading {
  std::string name{};  // empty where the program is neither genuine nor the project's own
  Words paths{};       // empty where `argv[0]` is forged
  Args arguments{};
  Words aliases{};  // names of the scripts that it is
  const Environment* environment = nullptr;
  Args changed_variables{};
  std::optional<std::string_view> shell_text{};

  bool matches(const Pattern& pattern) const;
};

// The rules that match, each with how many leading words it spells out, in the policy's order.
std::vector<std::pair<const CommandRule*, size_t>> strict_matches(const RuleIndex& index,
                                                                  const TrueReading& command);

struct LooseMatch {
  const CommandRule* rule;
  const Reading* reading;
  std::string_view name;  // of that reading
  bool has_shell_syntax = false;
};

// The rules that match any reading, in the policy's order. `environment` may be null, to match no
// pattern that has assignments.
std::vector<LooseMatch> loose_matches(const RuleIndex& index, std::span<const Reading> readings,
                                      const Environment* environment, const Folders& folders);

}  // namespace execgate
