#include "engine/settings/model_settings.hpp"

#include "engine/data/services.hpp"
#include "engine/hosts/host_rule.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/settings_filter.hpp"

namespace execgate {
namespace {

// Providers whose keys execgate does not know.
constexpr std::pair<std::string_view, std::string_view> other_providers[] = {
    {"opencode", "https://opencode.ai"},
    {"deepseek", "https://api.deepseek.com"},
    {"github-copilot", "https://api.githubcopilot.com"}};

std::string_view first_word(std::string_view list) {
  return list.substr(0, list.find(' '));
}

bool directs_clients(std::string_view name) {
  return std::ranges::any_of(known_services(),
                             [&](const Service& service) { return service.is_directed_by(name); });
}

// A provider that takes a bearer token from a variable.
void add_own_provider(ModelSettings& model, const std::string& url, std::string_view variable) {
  model.base_urls.push_back(url);
  const auto host = url.starts_with("https://") ? Destination::of_url(Url::split(url)) : std::nullopt;
  if (host && !variable.empty() && !is_service_key(variable))
    model.credentials.push_back(
        {std::string(variable), {host->text()}, "Authorization", "Bearer %s", Layer::profile});
}

void add_codex_provider(ModelSettings& model, const SettingsNode& settings) {
  const std::string& name = settings["model_provider"].text;
  const SettingsNode& provider = settings["model_providers"][name];
  const std::string& url =
      provider.has("base_url") ? provider["base_url"].text : settings["openai_base_url"].text;
  if (url.empty()) return;
  const std::string& variable = provider["env_key"].text;
  if (!provider.has("base_url") || (is_service_key(variable) && find_service(variable)->name == "openai") ||
      provider["requires_openai_auth"].text == "true")
    return model.variables.set("OPENAI_BASE_URL", url);
  const std::string& token = provider["experimental_bearer_token"].text;
  const bool has_token = variable.empty() && !token.empty();
  if (has_token) model.variables.set("EXECGATE_MODEL_TOKEN", token);
  add_own_provider(model, url, has_token ? "EXECGATE_MODEL_TOKEN" : variable);
}

// opencode's and Pi's.
void add_named_provider(ModelSettings& model, const std::string& name, const SettingsNode& options,
                        const Environment& environment) {
  const auto named_variable = [&](std::string_view text) {
    return text.starts_with("{env:") ? text.substr(5, text.size() - 6) : environment.get(text) ? text : "";
  };
  std::string url = options[options.has("baseUrl") ? "baseUrl" : "baseURL"].text;
  if (url.starts_with("{env:")) url = environment.get(named_variable(url)).value_or("");
  const std::string& key = options["apiKey"].text;
  const bool has_key =
      !key.empty() && !key.starts_with('!') && named_variable(key).empty() && !is_secret_reference(key);
  if (const Service* service = find_service(name); service != nullptr && service->place_variables.empty()) {
    if (has_key) model.variables.set(first_word(service->variables), key);
    if (!url.empty() && !service->base_url_variables.empty())
      model.variables.set(first_word(service->base_url_variables), url);
    if (url.empty()) url = environment.get(first_word(service->base_url_variables)).value_or("");
    return model.base_urls.push_back(url.empty() ? "https://" + std::string(first_word(service->hosts))
                                                 : url);
  }
  for (const auto& [other, address] : other_providers) {
    if (url.empty() && name == other) url = address;
  }
  const std::string variable = has_key ? fmt::format("EXECGATE_MODEL_TOKEN_{}", model.credentials.size())
                                       : std::string(named_variable(key));
  if (has_key) model.variables.set(variable, key);
  add_own_provider(model, url, variable);
}

}  // namespace

bool is_service_key(std::string_view variable) {
  const Service* service = find_service(variable);
  return service != nullptr && service->name != variable;
}

void ModelSettings::add(std::string_view file_name, const SettingsNode& settings,
                        const Environment& environment) {
  const bool is_dotenv = file_name.ends_with(".env");
  for (const SettingsNode& variable : (is_dotenv ? settings : settings["env"]).items) {
    if ((is_service_key(variable.key) || directs_clients(variable.key) ||
         std::ranges::count(entry_variables, variable.key) > 0) &&
        !(is_dotenv && environment.get(variable.key)))
      variables.set(variable.key, unquoted(variable.text));
  }
  add_codex_provider(*this, settings);
  for (const SettingsNode& provider : settings["provider"].items)
    add_named_provider(*this, provider.key, provider["options"], environment);
  for (const SettingsNode& provider : settings["providers"].items)
    add_named_provider(*this, provider.key, provider, environment);
  if (settings.has("defaultProvider"))
    add_named_provider(*this, settings["defaultProvider"].text, {}, environment);
  for (const char* key : {"model", "small_model"}) {
    const std::string& chosen = settings[key].text;
    const std::string name = chosen.substr(0, chosen.find('/'));
    if (file_name.starts_with("opencode") && name != chosen && !settings["provider"].has(name))
      add_named_provider(*this, name, {}, environment);
  }
}

void ModelSettings::add_providers_with_keys(const Environment& environment) {
  for (const Service& service : known_services()) {
    if (!service.serves_models || environment.get(first_word(service.variables)).value_or("").empty())
      continue;
    const auto moved = environment.get(first_word(service.base_url_variables));
    const Words hosts = service.hosts_in(environment);
    if (moved || !hosts.empty()) base_urls.push_back(moved ? std::string(*moved) : "https://" + hosts[0]);
  }
}

}  // namespace execgate
