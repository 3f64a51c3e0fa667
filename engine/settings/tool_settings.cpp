#include "engine/settings/tool_settings.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/settings_filter.hpp"

namespace execgate {
namespace {

bool lists_word(std::string_view list, std::string_view word) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

// Yarn stops, and pnpm drops the whole file, at a `${NAME}` that is not set. With a value in its place, the
// setting is taken for the secret that it stands for.
void fill_unset_variables(SettingsNode& node, const Environment& environment) {
  std::string& text = node.text;
  for (size_t start = 0, end = 0; (end = text.find('}', start = text.find("${", start))) != std::string::npos;
       ++start) {
    const std::string name = text.substr(start + 2, end - start - 2);
    if (name.find_first_of("-?") == std::string::npos && !environment.get(name))
      text.replace(start, end + 1 - start, "unset");
  }
  for (SettingsNode& item : node.items) fill_unset_variables(item, environment);
}

void take_out_paths(SettingsNode& table, const home_places::SettingsFile& file, ToolSettings& settings) {
  std::erase_if(table.items, [&](const SettingsNode& item) {
    const std::string_view key = unquoted(item.key);
    const std::string_view value = unquoted(item.is_scalar() ? item.text : item["#text"].text);
    if (value.empty()) return false;
    for (const home_places::Variable& variable : home_places::certificate_settings) {
      if (variable.setting == key) settings.certificates.set(variable.name, value);
    }
    for (const home_places::Variable& variable : home_places::variables) {
      if (variable.setting != key || !lists_word(file.moves, variable.name)) continue;
      settings.moved.set(variable.name, value);
      return true;
    }
    return lists_word(file.left_out, key);
  });
  for (SettingsNode& item : table.items) take_out_paths(item, file, settings);
}

// Bundler keeps a login under its server's name, as in `BUNDLE_GEMS__EXAMPLE__COM: me:secret`.
std::string server_of_bundler_key(std::string_view key) {
  const std::string name = ascii_lower(key.substr(key.find('_') + 1));
  const std::string first = name.substr(0, name.find("__"));
  if (lists_word("mirror build gem local", first) ||
      (first == name && name != "localhost" && name.find_first_of(":.") == std::string::npos))
    return "";
  const std::string server = boost::replace_all_copy(boost::replace_all_copy(name, "___", "-"), "__", ".");
  return server.find("://") == std::string::npos ? "https://" + server : server;
}

void take_bundler_logins(SettingsNode& root, SettingsSecrets* secrets, Words& removed) {
  std::vector<SettingsNode> kept;
  for (SettingsNode& item : root.items) {
    const std::string server = server_of_bundler_key(item.key);
    if (server.empty() || (secrets != nullptr && secrets->take_login_for(item.text, server, item.key))) {
      kept.push_back(std::move(item));
    } else {
      removed.push_back(redacted(item.key, TextKind::setting));
    }
  }
  root.items = std::move(kept);
}

}  // namespace

Result<ToolSettings> read_tool_settings(const home_places::SettingsFile& file, SettingsFormat format,
                                        std::string_view bytes, const Environment& environment,
                                        SettingsSecrets* secrets) {
  ToolSettings settings{TRY(parse_settings(format, bytes)), {}, {}, {}};
  take_out_paths(settings.root, file, settings);
  if (file.path == home_places::bundler_settings.path)
    take_bundler_logins(settings.root, secrets, settings.removed);
  Words known = environment.entries();
  if (secrets != nullptr) {
    secrets->take_registry_tokens(settings.root, file.path);
    std::ranges::copy(secrets->variables.entries(), std::back_inserter(known));
  }
  if (format == SettingsFormat::npmrc || file.path.starts_with(".yarnrc"))
    fill_unset_variables(settings.root, Environment(std::move(known)));
  std::ranges::move(remove_secrets(settings.root, SecretHandling::drop),
                    std::back_inserter(settings.removed));
  return settings;
}

}  // namespace execgate
