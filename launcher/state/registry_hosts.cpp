#include "launcher/state/registry_hosts.hpp"

#include <set>

#include "engine/policy/model_hosts.hpp"
#include "engine/settings/settings_tree.hpp"
#include "launcher/base/io.hpp"
#include "launcher/state/program_output.hpp"

namespace execgate {
namespace {

constexpr std::string_view registry_variables[] = {"npm_config_registry",
                                                   "NPM_CONFIG_REGISTRY",
                                                   "YARN_NPM_REGISTRY_SERVER",
                                                   "PIP_INDEX_URL",
                                                   "PIP_EXTRA_INDEX_URL",
                                                   "UV_DEFAULT_INDEX",
                                                   "UV_INDEX_URL",
                                                   "GOPROXY"};
constexpr std::string_view registry_files[] = {"~/.npmrc",         "~/.yarnrc.yml", "~/.config/pip/pip.conf",
                                               "~/.pip/pip.conf",  "/etc/pip.conf", "~/.cargo/config.toml",
                                               "~/.config/go/env", "/etc/npmrc"};
// How a setting's name ends where its value is a registry's address.
constexpr std::string_view registry_settings[] = {"registry", "npmRegistryServer", "index-url", "index",
                                                  "GOPROXY"};

// What to ask a package manager, which alone knows its built-in registry. None of these uses the network.
struct RegistryQuery {
  std::string_view program;
  std::string_view arguments;  // with `|` between them
  std::string_view marker{};   // only what follows it on its line counts
};
constexpr RegistryQuery registry_queries[] = {
    {"npm", "config|get|registry"},
    {"pnpm", "config|get|registry"},
    {"yarn", "config|get|registry"},
    {"yarn", "config|get|npmRegistryServer"},
    {"pip3", "install|--help", "(default "},
    // pip's built-in index keeps its files on a second host.
    {"python3",
     "-I|-c|from pip._internal.commands import create_command; from pip._internal.models.index import PyPI\n"
     "if create_command('install').parse_args([])[0].index_url == PyPI.simple_url:\n"
     "  print(PyPI.simple_url, 'https://' + PyPI.file_storage_domain)"},
    {"uv", "help|pip|install", "(by default: "},
    {"go", "env|GOPROXY"},
    {"go", "env|GOSUMDB"},
    {"gem", "sources"},
    {"composer", "config|--global|repositories"}};
constexpr std::chrono::seconds time_to_answer(15);

void add_url_hosts(std::string_view text, std::set<std::string>& hosts) {
  for (size_t at = 0; (at = text.find("http")) != std::string_view::npos;) {
    text.remove_prefix(at);
    const std::string_view url = text.substr(0, text.find_first_of(" \t\r\n\"',|)>"));
    if (auto host = host_rule_of_url(url)) hosts.insert(std::move(*host));
    text.remove_prefix(url.size());
  }
}

bool sets_a_registry(std::string_view line) {
  std::string_view name = line.substr(0, std::min(line.find('='), line.find(": ")));
  name = name.substr(0, name.find_last_not_of(" \t") + 1);
  return name.find_first_of("#;") == std::string_view::npos &&
         std::ranges::any_of(registry_settings,
                             [&](std::string_view setting) { return name.ends_with(setting); });
}

// Without a project's folders: an agent may have written the programs there, and these run unguarded.
Words installed_folders(const Places& places, const Environment& environment) {
  const std::string here = real_path(".").value_or("/");
  const bool is_in_project = !is_within(real_path(places.home).value_or("/"), here);
  Words folders;
  for (const auto entry : split(environment.get("PATH").value_or(""), ':')) {
    const auto folder = entry.starts_with('/') ? real_path(std::string(entry)).value_or("") : "";
    if (folder.empty() || (is_in_project && is_within(folder, here)) ||
        folder.ends_with("/node_modules/.bin") || ::access((folder + "/../pyvenv.cfg").c_str(), F_OK) == 0) {
      continue;
    }
    folders.emplace_back(entry);
  }
  return folders;
}

void ask_package_managers(const Places& places, Environment environment, std::set<std::string>& hosts) {
  const Words folders = installed_folders(places, environment);
  environment.set("PATH", join(folders, ":"));
  for (const std::string_view entry : {"COLUMNS=1000", "COREPACK_ENABLE_NETWORK=0", "GOTOOLCHAIN=local",
                                       "npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1"})
    environment.set(Environment::name_of(entry), Environment::value_of(entry));
  std::vector<Words> commands;
  std::vector<const RegistryQuery*> asked;
  for (const RegistryQuery& query : registry_queries) {
    const auto path_in = [&](const std::string& folder) {
      return fmt::format("{}/{}", folder, query.program);
    };
    const auto found = std::ranges::find_if(
        folders, [&](const auto& folder) { return ::access(path_in(folder).c_str(), X_OK) == 0; });
    if (found == folders.end()) continue;
    Words& command = commands.emplace_back(Words{path_in(*found)});
    for (const auto word : split(query.arguments, '|')) command.emplace_back(word);
    asked.push_back(&query);
  }
  const Words outputs = outputs_of(commands, environment, time_to_answer);
  for (size_t at = 0; at < outputs.size(); ++at) {
    for (const auto line : split(outputs[at], '\n')) {
      // Go names its checksum database without a scheme.
      const bool is_bare_name = asked[at]->arguments.ends_with("GOSUMDB") && line.find('.') != line.npos &&
                                line.find(' ') == line.npos;
      if (is_bare_name) add_url_hosts(fmt::format("https://{}", line.substr(0, line.find('+'))), hosts);
      add_url_hosts(line.substr(std::min(line.find(asked[at]->marker), line.size())), hosts);
    }
  }
}

// Cargo has no command that names its registry, but it keeps each index that it has used as HOST-HASH.
void add_cargo_hosts(const Places& places, const Environment& environment, std::set<std::string>& hosts) {
  const auto home = environment.get("CARGO_HOME");
  const std::string indexes = (home ? std::string(*home) : places.home + "/.cargo") + "/registry/index/";
  for (const std::string& name : list_folder(indexes).value_or(Words())) {
    const auto settings = read_file(indexes + name + "/config.json", 1 << 16);
    if (!settings || ::access((indexes + name + "/.git").c_str(), F_OK) == 0) continue;
    add_url_hosts("https://" + name.substr(0, name.rfind('-')), hosts);
    add_url_hosts(parse_settings(SettingsFormat::json, *settings).value_or(SettingsNode())["dl"].text, hosts);
  }
}

}  // namespace

Words configured_registry_hosts(const Places& places, const Environment& environment) {
  std::set<std::string> hosts;
  for (const std::string_view variable : registry_variables)
    add_url_hosts(environment.get(variable).value_or(""), hosts);
  for (const std::string_view file : registry_files) {
    const std::string path =
        file.starts_with('~') ? places.home + std::string(file.substr(1)) : std::string(file);
    const std::string text = read_file(path, 1 << 20).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (sets_a_registry(line)) add_url_hosts(line.substr(0, line.find(" #")), hosts);
    }
  }
  ask_package_managers(places, environment, hosts);
  add_cargo_hosts(places, environment, hosts);
  return {hosts.begin(), hosts.end()};
}

}  // namespace execgate
