#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"
#include "engine/policy/policy_keys.hpp"

namespace execgate {

// What `~`, variables and relative paths stand for.
struct Surroundings {
  Environment environment{};
  std::string home{};
  std::string account_home{};  // from the user database, so that $HOME cannot move an organisation's rule
  std::string workspace{};
};

struct Expansion {
  std::string text{};
  std::string unset_variable{};  // if not empty, the entry is skipped
};

bool is_variable_name(std::string_view text);

// check_pattern, and the traces of a paste from a document, with which a deny would silently never match.
Result<> check_command_pattern(std::string_view text);

// Checks an item of a host, socket or path list as far as its text allows. An error is the cause alone.
Result<> check_entry(std::string_view text, const EntryList& list, Layer layer);

// For an entry that passed check_entry. `home` stands for `~` and $HOME.
Result<Expansion> expand_entry(std::string_view text, const EntryList& list, std::string_view home,
                               const Surroundings& surroundings);

// The entry that expands to this very text.
std::string literal_entry(std::string_view text);

}  // namespace execgate
