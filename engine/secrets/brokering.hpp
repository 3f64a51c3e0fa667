#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/policy.hpp"
#include "engine/secrets/credential.hpp"

namespace execgate {

struct SecretSources {
  std::span<const CredentialRule> rules{};
  Environment stored{};  // by `execgate secret set`
  Words passed{};        // --env: NAME, or NAME=value
  bool (*exists)(const std::string& path) = [](const std::string&) { return false; };

  bool is_passed(std::string_view name) const {
    return std::ranges::count(passed, name, Environment::name_of) > 0;
  }
  // Whether the user has handed the sandbox a key of its own for a known service's host.
  bool passes_key_for(std::string_view host) const;
};

// Under this name the store has the command that gives a variable's secret.
inline std::string command_key(std::string_view variable) {
  return std::string(variable) + ":command";
}

struct Brokered {
  std::vector<Credential> credentials;  // where two apply to a request, the first counts
  Words notes;                          // for the user; they hold no secret
  Environment placeholders;             // what the sandbox gets in their place
  Words secrets;                        // every value that was found, used or not
};

// Finds the secrets that have a place to go: those of the policy's entries and of the known services.
Result<Brokered> broker_secrets(const SecretSources& sources, const Environment& environment);

}  // namespace execgate
