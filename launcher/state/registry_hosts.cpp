#include "launcher/state/registry_hosts.hpp"

#include <set>

#include "engine/policy/model_hosts.hpp"
#include "launcher/base/io.hpp"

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

void add_url_hosts(std::string_view text, std::set<std::string>& hosts) {
  for (size_t at = 0; (at = text.find("http")) != std::string_view::npos;) {
    text.remove_prefix(at);
    const std::string_view url = text.substr(0, text.find_first_of(" \t\r\"',|"));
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
  return {hosts.begin(), hosts.end()};
}

}  // namespace execgate
