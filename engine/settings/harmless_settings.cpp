#include "engine/settings/harmless_settings.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "engine/base/text.hpp"
#include "engine/wire/git_config.hpp"

namespace execgate {
namespace {

bool is_plain_git_setting(const GitSetting& setting) {
  // One that runs a script, sets a setting or names an address may hold anything.
  if (setting.section == "alias")
    return !setting.value.starts_with("-c") && setting.value.find_first_of("!@/") == std::string::npos;
  if (setting.section == "credential" && setting.key == "helper") {
    const auto words = split(setting.value, ' ');
    return words.size() <= 1 || (words.size() == 3 && setting.value.ends_with(" auth git-credential"));
  }
  return setting.is_shareable() || setting.is_include();
}

}  // namespace

bool is_plain_git_config(std::string_view text) {
  // By line, since a section's header outlives its last setting.
  const auto may_hold_a_login = [](std::string_view line) {
    return line.find_first_of("#;") != std::string_view::npos ||
           line.find('@', line.find("://")) != std::string_view::npos;
  };
  return std::ranges::none_of(split(text, '\n'), may_hold_a_login) &&
         std::ranges::all_of(parse_git_config(text), is_plain_git_setting);
}

bool is_plain_cargo_settings(std::string_view text) {
  return std::ranges::none_of(std::array{"token", "password", "://", "env", "proxy", "credential"},
                              [&](const char* word) { return text.find(word) != std::string_view::npos; });
}

}  // namespace execgate
