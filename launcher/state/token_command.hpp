#pragma once

#include "launcher/state/places.hpp"

// The commands of `execgate secret set --command`.
namespace execgate {

struct TokenCommand {
  std::string text;
  uint32_t seconds = 300;  // for which its value counts as fresh

  // As the value of its line in the store.
  std::string stored() const { return fmt::format("{} {}", seconds, text); }
  static Result<TokenCommand> from_stored(std::string_view value);
};

// Each as it is stored, by its variable.
Result<Environment> read_token_commands(const Places& places);

struct FreshToken {
  std::string value;
  uint32_t seconds;
};

// Runs it so that it loads nothing from the folders in `writable`.
// It is ended when `cancel` becomes readable.
Result<FreshToken> run_token_command(const TokenCommand& command, const Environment& environment,
                                     const Words& writable, int cancel);

}  // namespace execgate
