#include "engine/settings/tool_settings.hpp"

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

}  // namespace

Result<ToolSettings> read_tool_settings(const home_places::SettingsFile& file, SettingsFormat format,
                                        std::string_view bytes, const Environment& environment,
                                        SettingsSecrets* secrets) {
  ToolSettings settings{TRY(parse_settings(format, bytes)), {}, {}, {}};
  take_out_paths(settings.root, file, settings);
  Words known = environment.entries();
  if (secrets != nullptr) {
    secrets->take_registry_tokens(settings.root, file.path);
    std::ranges::copy(secrets->variables.entries(), std::back_inserter(known));
  }
  if (format == SettingsFormat::npmrc || file.path.starts_with(".yarnrc"))
    fill_unset_variables(settings.root, Environment(std::move(known)));
  settings.removed = remove_secrets(settings.root, SecretHandling::drop);
  return settings;
}

}  // namespace execgate
