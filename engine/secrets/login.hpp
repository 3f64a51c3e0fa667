#pragma once

#include <functional>

#include "engine/base/json_document.hpp"
#include "engine/data/login_providers.hpp"
#include "engine/secrets/brokering.hpp"

// A login's name is PROVIDER_LETTERS, and its placeholders hold that name. An API key from an agent's login
// file is a login too, with a known service for its provider.
namespace execgate {

struct LoginTokens {
  std::string access;
  std::string refresh{};
};

constexpr std::string_view access_stand_in = "proxy-managed-login-";
constexpr std::string_view refresh_stand_in = "proxy-managed-refresh-";

std::string login_name(std::string_view provider, uint64_t random);
bool is_login_name(std::string_view name);
std::string_view provider_of_login(std::string_view name);
// Of the first placeholder in a text; empty unless that is a login's.
std::string_view login_named_in(std::string_view text);

// Null where the agent has none.
const LoginProvider* login_provider_of(std::string_view agent);
// Without secrets, which are fetched for each request. `stored` are the names of the logins that exist.
std::vector<Credential> login_credentials(const LoginProvider& provider, const Words& stored,
                                          const SecretSources& sources);

// Takes the tokens out of a JSON text.
class TokenRemover {
 public:
  explicit TokenRemover(std::string_view text) : text_(text) {}
  // Of the object's own members, for the login `name`. Gives those that are needed later.
  LoginTokens remove_from(const JsonValue& object, std::string_view name);
  void replace(const JsonValue& value, std::string_view stand_in);
  std::string result() const;

 private:
  std::string_view text_;
  std::map<uint32_t, std::pair<uint32_t, std::string>> changes_;  // by start: the end, and the new text
};

struct EmptiedLoginFile {
  std::string text;
  std::map<std::string, LoginTokens> logins{};
};

// An agent's login file, with placeholders for its real tokens and keys.
EmptiedLoginFile empty_login_file(const std::string& text, const LoginProvider& provider,
                                  const std::function<uint64_t()>& random);

}  // namespace execgate
