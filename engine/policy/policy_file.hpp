#pragma once

#include "engine/base/policy.hpp"
#include "engine/base/result.hpp"

namespace execgate {

constexpr size_t most_policy_rules = 100'000;

// What one file, or the flags, say.
struct PolicyFile {
  std::string name{};
  Layer layer = Layer::run;
  Policy rules{};  // as written: nothing is expanded, and an omitted setting has no layer
  std::vector<std::string_view> stated{};  // those of policy_keys.hpp that are there, empty lists too
  bool is_flags = false;                   // unlike a run's file, flags imply no `default`

  bool states(std::string_view key) const;
};

// An error has the name, the line, the column and the cause.
Result<PolicyFile> parse_policy(std::string_view name, std::string_view text, Layer layer);

}  // namespace execgate
