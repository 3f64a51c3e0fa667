#pragma once

#include "engine/base/environment.hpp"
#include "engine/data/home_places.hpp"
#include "engine/settings/settings_secrets.hpp"

namespace execgate {

// One of the user's settings files, as the sandbox gets it.
struct ToolSettings {
  SettingsNode root;
  Words removed;             // the settings that held a secret
  Environment moved;         // by variable, the folders that it named for the tool's downloads
  Environment certificates;  // files that it names, by the variable that would override the setting
};

// `environment` is the sandbox's. `secrets` is given the registries' tokens; without it they are dropped.
Result<ToolSettings> read_tool_settings(const home_places::SettingsFile& file, SettingsFormat format,
                                        std::string_view bytes, const Environment& environment,
                                        SettingsSecrets* secrets = nullptr);

}  // namespace execgate
