#include "engine/data/services.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace execgate {

std::span<const Service> known_services() {
  static constexpr Service services[] = {
      {"anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com", "x-api-key", "%s", "ANTHROPIC_BASE_URL"},
      {"anthropic-token", "ANTHROPIC_AUTH_TOKEN", "api.anthropic.com", "Authorization", "Bearer %s",
       "ANTHROPIC_BASE_URL"},
      {"claude-subscription", "CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com", "Authorization", "Bearer %s",
       "ANTHROPIC_BASE_URL"},
      {"openai", "OPENAI_API_KEY CODEX_API_KEY", "api.openai.com", "Authorization", "Bearer %s",
       "OPENAI_BASE_URL OPENAI_API_BASE", "", "CODEX_HOME/auth.json"},
      {"xai", "XAI_API_KEY", "api.x.ai", "Authorization", "Bearer %s", "XAI_BASE_URL"},
      {"google", "GEMINI_API_KEY", "generativelanguage.googleapis.com", "x-goog-api-key", "%s",
       "GOOGLE_GEMINI_BASE_URL"},
      {"github", "GH_TOKEN GITHUB_TOKEN", "api.github.com uploads.github.com", "Authorization", "Bearer %s",
       "", "github.com"},
      {"openrouter", "OPENROUTER_API_KEY", "openrouter.ai", "Authorization", "Bearer %s"},
      {"mistral", "MISTRAL_API_KEY", "api.mistral.ai", "Authorization", "Bearer %s"},
  };
  return services;
}

const Service* find_service(std::string_view name) {
  for (const Service& service : known_services()) {
    if (service.name == name || std::ranges::count(split(service.variables, ' '), name) > 0) return &service;
  }
  return nullptr;
}

std::vector<std::string_view> base_url_variables(std::string_view service) {
  const Service* found = find_service(service);
  return split(found != nullptr ? found->base_url_variables : "", ' ');
}

}  // namespace execgate
