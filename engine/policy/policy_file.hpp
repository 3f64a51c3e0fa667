#pragma once

#include "engine/base/policy.hpp"
#include "engine/base/result.hpp"

namespace execgate {

constexpr size_t max_policy_rules = 100'000;

// What one file, or the flags, say.
struct PolicyFile {
  std::string name{};
  Layer layer = Layer::run;
  Policy rules{};  // as written: nothing is expanded, and an omitted setting has no layer
  std::map<std::string_view, std::string> stated{};  // each key that is there, and its value as written
  bool is_flags = false;                             // unlike a run's file, flags imply no `default`
  bool is_bridges = false;                           // its hosts count under an organisation's list too
  bool reports_only = false;
  std::string sha256{};  // of its text; empty where it has none

  bool states(std::string_view key) const { return stated.contains(key); }
};

// An error has the name, the line, the column and the cause.
Result<PolicyFile> parse_policy(std::string_view name, std::string_view text, Layer layer);

}  // namespace execgate
