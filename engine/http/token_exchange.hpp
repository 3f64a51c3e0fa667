#pragma once

#include "engine/secrets/login.hpp"
#include "engine/wire/http_message.hpp"

namespace execgate {

// For a request that carries a login's access token: an error where the token must not go there.
Result<> check_login_use(const HttpHead& request, const Destination& host, std::string_view provider);

// A request at a provider's token endpoint: a login, a refresh or a logout.
class TokenExchange {
 public:
  // Whether it is one, so that its body must be read.
  static bool is_one(const HttpHead& request, const Destination& host, const LoginProvider& provider);
  // An error where it must be refused.
  static Result<TokenExchange> read(const HttpHead& request, std::string_view body,
                                    const LoginProvider& provider);

  enum class Kind { login, refresh, logout, foreign };  // a foreign one holds a login of the client's own
  Kind kind = Kind::login;
  std::string login;  // its name, unless it is new

  // The request's body, with the real token in the one field that takes it.
  std::string body_with(const LoginTokens& tokens) const;
  // The body of a successful reply, with placeholders. `tokens` gets those that it held.
  Result<std::string> take_reply(std::string_view body, LoginTokens& tokens) const;

 private:
  struct Field {
    std::string name, value;
    std::string written;  // the value as it is sent
  };
  Result<> read_fields(const HttpHead& request, std::string_view body);
  std::string_view field(std::string_view name) const;

  bool is_json_ = false;
  std::vector<Field> fields_;
  std::string_view token_field_;
};

}  // namespace execgate
