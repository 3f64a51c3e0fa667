#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/policy.hpp"
#include "engine/settings/settings_tree.hpp"

namespace execgate {

// What an agent's own settings say of its model's address and key. It counts like the environment.
struct ModelSettings {
  Environment variables;
  Words base_urls;
  std::vector<CredentialRule> credentials;  // for a provider that is no known service
  Words entry_variables;                    // given: those of the policy's credentials entries

  // `environment` is the user's.
  void add(std::string_view file_name, const SettingsNode& settings, const Environment& environment);
  // For an agent with no provider of its own, whose settings name none: those that have a key.
  void add_providers_with_keys(const Environment& environment);
};

// Whether a variable holds a known service's key.
bool is_service_key(std::string_view variable);

}  // namespace execgate
