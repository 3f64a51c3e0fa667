#pragma once

#include <string_view>

namespace execgate {

// A service at which an agent logs in with OAuth. Lists are separated by spaces, and hosts are on port 443.
struct LoginProvider {
  std::string_view name;
  std::string_view agents;
  std::string_view hosts;        // take the access token; the first is the model's
  std::string_view token_hosts;  // give out tokens, and take them back
  // Where other programs log in at the same hosts: how the agent's client id starts, and how all end.
  std::string_view own_client{};
  std::string_view any_client{};
  // One of `hosts` that also leads to much else, and the only path there that takes the token.
  std::string_view wide_host{};
  std::string_view only_path{};
};

inline constexpr LoginProvider login_providers[] = {
    {"claude", "claude-code", "api.anthropic.com mcp-proxy.anthropic.com",
     "platform.claude.com console.anthropic.com api.anthropic.com"},
    {"chatgpt", "codex opencode", "chatgpt.com", "auth.openai.com"},
    {"gemini", "gemini", "cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com",
     "oauth2.googleapis.com", "681255809395-", ".apps.googleusercontent.com", "www.googleapis.com",
     "/oauth2/v2/userinfo"},
};

}  // namespace execgate
