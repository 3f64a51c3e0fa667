#pragma once

#include "engine/secrets/brokering.hpp"
#include "engine/settings/settings_tree.hpp"

namespace execgate {

// Gathers the secrets in the user's settings that have an https address beside them. Each gets a placeholder
// of its own, which is the same at every start.
class SettingsSecrets {
 public:
  SettingsSecrets() = default;
  // `given` is the user's environment with its secrets, and `inside` the sandbox's.
  SettingsSecrets(Environment given, Environment inside, SecretSources sources)
      : given_(std::move(given)), inside_(std::move(inside)), sources_(std::move(sources)) {}

  // Both change `settings`. `file` tells one file's placeholders from another's.
  void take_registry_tokens(SettingsNode& settings, std::string_view file);
  void take_agent_headers(SettingsNode& settings, std::string_view file);
  // For USER:PASSWORD or a token, as in a URL. False where it stays as it was.
  bool take_login_for(std::string& login, const std::string& url, const std::string& key) {
    return take_login(login, {url, "Authorization", key}, true);
  }

  std::vector<Credential> credentials;
  Environment variables;        // placeholders, for those that the settings name
  std::vector<HostRule> hosts;  // of those, and of the registries
  Environment authorities;      // files of certificates that the settings name, by their variable

 private:
  struct Place {
    std::string url, header;
    std::string keys;  // the way to the setting
  };
  enum class Form { token, login, encoded_login, encoded_password };
  void take_from_registry_table(SettingsNode& table, const std::string& keys, std::string url);
  void take_from_server_table(SettingsNode& table, const std::string& keys);
  void take_header(std::string& value, const Place& place);
  void take_url_logins(std::string& text, const std::string& keys);
  void take(std::string& text, Form form, const Place& place);
  bool take_login(std::string& login, const Place& place, bool is_in_url);
  bool take_value(std::string& value, const Place& place);
  void take_variable(std::string_view name, const Place& place);
  bool add(const Place& place, std::string_view secret, const std::string& stand_in);

  Environment given_, inside_;
  SecretSources sources_;
  std::map<std::string, std::string> cargo_indexes_;  // by registry, since their tokens lie in another file
};

}  // namespace execgate
