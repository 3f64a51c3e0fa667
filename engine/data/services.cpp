#include "engine/data/services.hpp"

#include <algorithm>
#include <cctype>

#include "engine/base/text.hpp"

namespace execgate {
namespace {

bool gives_place(const Service& service, std::string_view variable) {
  return std::ranges::any_of(split(service.place_variables, ' '), [&](std::string_view name) {
    return name.ends_with('_') ? variable.starts_with(name) : variable == name;
  });
}

bool is_host_label(std::string_view text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

}  // namespace

Words Service::hosts_in(const Environment& environment) const {
  Words places;
  for (const std::string& entry : place_variables.empty() ? Words{} : environment.entries()) {
    if (!gives_place(*this, Environment::name_of(entry))) continue;
    std::string place(Environment::value_of(entry));
    for (char& c : place) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (is_host_label(place)) places.push_back(std::move(place));
  }
  if (places.empty() && !usual_place.empty()) places.emplace_back(usual_place);
  Words found;
  for (const std::string_view host : split(hosts, ' ')) {
    const size_t mark = host.find("%s");
    if (mark == std::string_view::npos) found.emplace_back(host);
    for (const std::string& place : mark == std::string_view::npos ? Words{} : places)
      found.push_back(std::string(host).replace(mark, 2, place));
  }
  return found;
}

bool Service::is_directed_by(std::string_view variable) const {
  return variable == claude_switch || gives_place(*this, variable) ||
         std::ranges::count(split(base_url_variables, ' '), variable) > 0;
}

std::span<const Service> known_services() {
  static constexpr Service services[] = {
      {"anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com", "x-api-key", "%s", "ANTHROPIC_BASE_URL"},
      {"anthropic-token", "ANTHROPIC_AUTH_TOKEN", "api.anthropic.com", "Authorization", "Bearer %s",
       "ANTHROPIC_BASE_URL"},
      {"claude-subscription", "CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com", "Authorization", "Bearer %s",
       "ANTHROPIC_BASE_URL"},
      {"openai", "OPENAI_API_KEY CODEX_API_KEY", "api.openai.com", "Authorization", "Bearer %s",
       "OPENAI_BASE_URL OPENAI_API_BASE", true, "CODEX_HOME/auth.json"},
      {"xai", "XAI_API_KEY", "api.x.ai", "Authorization", "Bearer %s", "XAI_BASE_URL"},
      {"google", "GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY", "generativelanguage.googleapis.com",
       "x-goog-api-key", "%s", "GOOGLE_GEMINI_BASE_URL"},
      {"google-cloud", "GOOGLE_API_KEY", "generativelanguage.googleapis.com aiplatform.googleapis.com",
       "x-goog-api-key", "%s", "GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL"},
      {"github", "GH_TOKEN GITHUB_TOKEN",
       "api.github.com uploads.github.com github.com raw.githubusercontent.com codeload.github.com "
       "*.*.github.com",
       "Authorization", "Bearer %s", "", false},
      {"openrouter", "OPENROUTER_API_KEY", "openrouter.ai", "Authorization", "Bearer %s"},
      {"mistral", "MISTRAL_API_KEY", "api.mistral.ai", "Authorization", "Bearer %s"},
      {"groq", "GROQ_API_KEY", "api.groq.com", "Authorization", "Bearer %s", "GROQ_BASE_URL"},
      {"bedrock", "AWS_BEARER_TOKEN_BEDROCK",
       "bedrock-runtime.%s.amazonaws.com bedrock.%s.amazonaws.com bedrock-mantle.%s.api.aws", "Authorization",
       "Bearer %s", "ANTHROPIC_BEDROCK_BASE_URL AWS_ENDPOINT_URL_BEDROCK_RUNTIME", true, "",
       "AWS_REGION AWS_DEFAULT_REGION ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION", "us-east-1",
       "CLAUDE_CODE_USE_BEDROCK"},
      {"foundry", "ANTHROPIC_FOUNDRY_API_KEY", "%s.services.ai.azure.com", "x-api-key api-key", "%s",
       "ANTHROPIC_FOUNDRY_BASE_URL", true, "", "ANTHROPIC_FOUNDRY_RESOURCE", "", "CLAUDE_CODE_USE_FOUNDRY"},
      {"vertex", "VERTEX_ACCESS_TOKEN",
       "%s-aiplatform.googleapis.com aiplatform.googleapis.com aiplatform.%s.rep.googleapis.com",
       "Authorization", "Bearer %s", "ANTHROPIC_VERTEX_BASE_URL", true, "",
       "CLOUD_ML_REGION GOOGLE_CLOUD_LOCATION VERTEX_REGION_", "us-east5", "CLAUDE_CODE_USE_VERTEX",
       "CLAUDE_CODE_SKIP_VERTEX_AUTH=1"},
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
