#pragma once

#include <unordered_set>

#include "engine/base/environment.hpp"

namespace execgate {

// The environment that the sandbox starts with, against which changes are judged.
class StartingEnvironment {
 public:
  explicit StartingEnvironment(Environment environment);
  StartingEnvironment(const StartingEnvironment&) = delete;

  const Environment& environment() const { return environment_; }
  // Whether `now` has the variable, with another value than at the start.
  bool is_changed(const Environment& now, std::string_view name) const;
  // The entries of `now` that are new, but for what shells and build tools keep for themselves.
  Words new_entries(const Environment& now) const;
  // The entries of `now` that are new and can make a program run other code.
  Words changed_code_loaders(const Environment& now) const;
  // The folders on the PATH of `now` that were not on it at the start.
  Words added_to_path(const Environment& now) const;

 private:
  Environment environment_;
  std::unordered_set<std::string_view> harmless_;
};

// Whether a code-loading entry acts on every program, or on a shell, and so on carriers too.
bool loads_into_any_program(std::string_view entry);

}  // namespace execgate
