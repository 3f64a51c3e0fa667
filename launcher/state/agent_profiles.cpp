#include "launcher/state/agent_profiles.hpp"

#include <unistd.h>

#include "engine/base/json_document.hpp"
#include "engine/commands/agent_detection.hpp"
#include "engine/data/services.hpp"
#include "engine/policy/profile_file.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/state/agent_files.hpp"
#include "launcher/state/login_store.hpp"

namespace execgate {
namespace {

Result<> load_users_profiles(const Places& places) {
  for (const std::string& path : paths_matching(places.config + "/agents/*.json"))
    add_profile(TRY(parse_profile(path, TRY(read_file(path, 1 << 20)))));
  return {};
}

bool could_agent_write(const std::string& path, const LoadedPolicy& loaded, const RunOptions& options) {
  Words areas{loaded.workspace};
  for (const Entry& entry : loaded.policy.write)
    areas.push_back(locate(path_in(loaded.workspace, entry.text)).real);
  if (!options.agent_state.empty())
    areas.push_back(real_path(options.agent_state).value_or(loaded.workspace));
  Location file = locate(path);
  file.links.push_back(file.real);
  return std::ranges::any_of(file.links, [&](const std::string& step) {
    return std::ranges::any_of(areas, [&](const std::string& area) { return is_within(step, area); });
  });
}

// Codex's `-p NAME`.
std::string chosen_settings_profile(const Words& command) {
  for (size_t at = 1; at < command.size(); ++at) {
    if (command[at].starts_with("--profile=")) return std::string(Environment::value_of(command[at]));
    if (command[at - 1] == "-p" || command[at - 1] == "--profile") return command[at];
  }
  return "";
}

void merge_settings(SettingsNode& settings, const SettingsNode& more) {
  for (const SettingsNode& item : more.items) {
    SettingsNode& place = settings.make(item.key, item.type);
    item.type == SettingsNode::Type::table ? merge_settings(place, item) : void(place = item);
  }
}

// opencode has no model host of its own. A sandbox can make a login, so one counts only where nothing else
// does.
void add_hosts_of_logins(ModelSettings& model, const Words& command, const Words& logins,
                         const Policy& policy) {
  const auto logs_in = [](const std::string& one, const std::string& next) {
    return (one == "auth" || one == "providers") && next == "login";
  };
  const bool has_no_host = model.base_urls.empty();
  const bool has_chatgpt = std::ranges::count(logins, "chatgpt", provider_of_login) > 0;
  const bool wants_openai = std::ranges::count(model.base_urls, "https://api.openai.com") > 0;
  // A new user logs in from its interface, which would not start with no host at all.
  const bool is_new_user = has_no_host && logins.empty() && policy.network.decision == Decision::deny &&
                           policy.allow_network.empty() && !command.empty() && ::isatty(STDIN_FILENO) == 1;
  if (is_new_user || std::ranges::adjacent_find(command, logs_in) != command.end() ||
      (has_chatgpt && has_no_host) ||
      (wants_openai && (has_chatgpt || std::getenv("OPENAI_API_KEY") == nullptr)))
    model.base_urls.insert(model.base_urls.end(), {"https://auth.openai.com", "https://chatgpt.com"});
  for (const std::string& login : has_no_host ? logins : Words{}) {
    if (const Service* service = find_service(provider_of_login(login));
        service != nullptr && service->serves_models)
      model.base_urls.push_back(fmt::format("https://{}", split(service->hosts, ' ')[0]));
  }
}

ModelSettings read_model_settings(const LoadedPolicy& loaded, const RunOptions& options, const Words& command,
                                  const Places& places) {
  const Profile& profile = *loaded.profile;
  const Environment environment = own_environment();
  ModelSettings model;
  for (const CredentialRule& rule : loaded.policy.credentials) model.entry_variables.push_back(rule.env);
  for (const StateFolder& state : profile.state) {
    const auto read = [&](const std::string& name) {
      const std::string path = users_agent_file(state, name, places, environment);
      return could_agent_write(path, loaded, options) ? SettingsNode{}
                                                      : read_agent_settings(path).value_or(SettingsNode{});
    };
    for (const std::string& name : state.service_files) {
      if (name.starts_with("../") || name.starts_with('*')) continue;
      SettingsNode settings = read(name);
      if (name == "config.toml")
        merge_settings(settings, read(chosen_settings_profile(command) + ".config.toml"));
      model.add(name, settings, environment);
    }
  }
  if (const auto text =
          profile.name == "opencode" ? environment.get("OPENCODE_CONFIG_CONTENT") : std::nullopt)
    model.add("opencode.json", parse_settings(SettingsFormat::json, *text).value_or(SettingsNode{}),
              environment);
  if (const auto url =
          profile.name == "copilot" ? environment.get("COPILOT_PROVIDER_BASE_URL") : std::nullopt)
    model.base_urls.emplace_back(*url);
  if (profile.model_hosts.empty() && model.base_urls.empty() && !profile.is_users)
    model.add_providers_with_keys(environment);
  if (profile.name == "opencode")
    add_hosts_of_logins(model, command, LoginStore(places, profile.name).names(), loaded.policy);
  return model;
}

}  // namespace

Result<const Profile*> choose_profile(const RunOptions& options, const Words& root_command,
                                      const Places& places) {
  static const Result<> loaded = load_users_profiles(places);
  TRY(Result<>(loaded));
  if (options.agent.empty()) return &detect_profile(root_command);
  if (const Profile* profile = find_profile(options.agent)) return profile;
  Words names;
  for (const Profile& profile : all_profiles()) names.push_back(profile.name);
  return fail("--agent: no agent is called {}; there are {}", excerpt(options.agent), join(names, ", "));
}

const ModelSettings& adopt_model_settings(const LoadedPolicy& loaded, const RunOptions& options,
                                          const Words& root_command, const Places& places) {
  static std::map<std::string, ModelSettings> adopted;
  const auto [entry, is_first] = adopted.try_emplace(loaded.profile->name);
  if (!is_first || loaded.profile->state.empty()) return entry->second;
  entry->second = read_model_settings(loaded, options, root_command, places);
  const Environment variables = std::exchange(entry->second.variables, {});
  for (const std::string& variable : variables.entries()) {
    const std::string name(Environment::name_of(variable));
    // A key that is replaced would stay in /proc/PID/environ.
    if (char* before = std::getenv(name.c_str())) ::explicit_bzero(before, std::strlen(before));
    ::setenv(name.c_str(), variable.c_str() + name.size() + 1, 1);
  }
  return entry->second;
}

}  // namespace execgate
