#include "engine/http/token_exchange.hpp"

#include <gmock/gmock.h>

namespace execgate {
namespace {

constexpr const char* form_type = "application/x-www-form-urlencoded";

Result<TokenExchange> exchange_of(const char* type, std::string_view body, const char* target = "/token") {
  return TokenExchange::read({"POST", target, 0, "", 11, {{"Content-Type", type}}}, body,
                             *login_provider_of("gemini"));
}

TEST(TokenExchange, OnlyOneFieldGetsTheToken) {
  EXPECT_EQ(exchange_of(form_type,
                        "grant_type=refresh_token&scope=proxy-managed-refresh-gemini_a;b=c"
                        "&refresh_token=proxy-managed-refresh-gemini_a")
                ->body_with({"A", "1//r"}),
            "grant_type=refresh_token&scope=proxy-managed-refresh-gemini_a%3Bb%3Dc&refresh_token=1%2F%2Fr");
  EXPECT_EQ(exchange_of("application/json; charset=utf-8",
                        R"({"a": [1], "token": "proxy-managed-login-gemini_a"})", "/revoke")
                ->body_with({"A", "R"}),
            R"({"a":[1],"token":"A"})");
}

TEST(TokenExchange, WhatServersCouldReadInTwoWaysIsRefused) {
  EXPECT_FALSE(exchange_of(form_type, "grant_type=a&grant%5Ftype=b"));
  EXPECT_FALSE(exchange_of("application/json", R"({"grant_type": "a", "grant_type": "b"})"));
  EXPECT_FALSE(exchange_of("multipart/form-data", "a"));
  EXPECT_FALSE(exchange_of(form_type, "grant_type=refresh_token&refresh_token=proxy-managed-refresh-gemini_a",
                           "/token?a"));
}

TEST(TokenExchange, AnotherProgramsLoginIsLeftAlone) {
  using enum TokenExchange::Kind;
  EXPECT_EQ(exchange_of(form_type, "grant_type=refresh_token&refresh_token=own")->kind, foreign);
  EXPECT_EQ(exchange_of(form_type, "code=a&client_id=1-a.apps.googleusercontent.com")->kind, foreign);
  EXPECT_EQ(exchange_of(form_type, "code=a&client_id=681255809395-a.apps.googleusercontent.com")->kind,
            login);
  EXPECT_FALSE(exchange_of(form_type, "grant_type=refresh_token&refresh_token=own&code=a"));
}

TEST(TokenExchange, ALoginCannotPassForALogout) {
  EXPECT_EQ(exchange_of(form_type, "code=a", "/token;/revoke")->kind, TokenExchange::Kind::login);
}

TEST(TokenExchange, AReplyKeepsAllButItsTokens) {
  TokenExchange exchange = exchange_of(form_type, "code=a").value();
  exchange.login = "gemini_a";
  LoginTokens tokens{"old", "kept"};
  EXPECT_EQ(
      exchange.take_reply(R"({"access_token": "A\/", "id_token": "eyJa.b.c", "expires_in": 5})", tokens)
          .value(),
      R"({"access_token": "proxy-managed-login-gemini_a", "id_token": "eyJa.b.proxy-managed-id", "expires_in": 5})");
  EXPECT_EQ(tokens.access + tokens.refresh, "A/kept");
  EXPECT_FALSE(exchange.take_reply("access_token=A", tokens));
}

}  // namespace
}  // namespace execgate
