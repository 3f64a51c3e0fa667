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
};

struct Withheld {
  std::vector<Credential> credentials;  // where two apply to a request, the first counts
  Words notes;                          // for the user; they hold no secret
};

// Takes every secret out of `environment`, and leaves the placeholder for those that have a place to go.
Result<Withheld> withhold_secrets(const SecretSources& sources, Environment& environment);

}  // namespace execgate
