#include <algorithm>

#include "engine/policy/policy_edit.hpp"
#include "engine/policy/policy_keys.hpp"
#include "engine/policy/presets.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/live_runs.hpp"
#include "launcher/cli/policy_subcommands.hpp"
#include "launcher/state/policy_sources.hpp"
#include "launcher/state/policy_writer.hpp"
#include "launcher/state/registry_hosts.hpp"

namespace execgate {
namespace {

Result<std::string> keep_backup(const std::string& path, const std::string& text) {
  std::string backup = path + ".bak";
  for (int number = 2; access(backup.c_str(), F_OK) == 0; ++number)
    backup = fmt::format("{}.bak{}", path, number);
  TRY(replace_file(backup, text));
  return backup;
}

// Adds the rules below `value` to `text`. False where there is more than `policy allow` and `deny` write.
bool add_plain_rules(const JsonValue& value, const std::string& key, std::string& text) {
  if (value.type == JsonValue::Type::object) {
    return std::ranges::all_of(value.items, [&](const JsonValue& item) {
      return add_plain_rules(item, key.empty() ? item.key : key + "." + item.key, text);
    });
  }
  if (std::ranges::count(command_lists, key, &CommandList::key) == 0 &&
      std::ranges::count(entry_lists, key, &EntryList::key) == 0)
    return key == "version";
  return value.type == JsonValue::Type::list && std::ranges::all_of(value.items, [&](const JsonValue& rule) {
           const auto policy = JsonDocument::parse("the preset", text);
           if (!policy || rule.type != JsonValue::Type::string) return false;
           const JsonValue* present = find_rule(*policy, key, rule.text);
           if (present == nullptr || present->type == JsonValue::Type::object)
             text = with_rule(*policy, key, rule.text);
           return true;
         });
}

Result<int> write_preset(const Arguments& arguments) {
  const Places places = TRY(Places::find());
  const std::string preset = arguments.one("PRESET");
  std::string text = preset_text(
      preset, preset == "balanced" ? configured_registry_hosts(places, own_environment()) : Words());
  const std::string path =
      arguments.has("--output") ? arguments.one("--output") : machine_policy_path(places);
  if (path == "-") {
    TRY(write_all(STDOUT_FILENO, text));
    return 0;
  }

  std::string outcome = fmt::format("wrote the {} policy to {}", preset, printable(path));
  TRY(change_policy_file(path, [&](const std::optional<std::string>& before) -> Result<std::string> {
    if (!before || before == text) return text;
    if (!arguments.has("--force")) {
      const auto old = JsonDocument::parse(path, *before);
      if (path != machine_policy_path(places) || !old || !add_plain_rules(old->root, "", text))
        return fail("{} exists; --force replaces it and keeps a copy", printable(path));
      outcome += ", with the rules that you had added";
    }
    outcome += "; the old one is now " + printable(TRY(keep_backup(path, *before)));
    return text;
  }));
  TRY(write_all(STDOUT_FILENO, outcome + "\n"));
  if (path == machine_policy_path(places)) reload_live_runs();
  return 0;
}

}  // namespace

Subcommand policy_init_command() {
  return {"init",
          "Start a policy from a preset",
          {{"--output", "FILE", "Where to write it; - is stdout (default: the machine policy)"},
           {"--force", "", "Replace the file if it exists, and keep a copy of the old one"},
           {"PRESET", "", "The preset", Option::Count::required, preset_names()}},
          write_preset};
}

}  // namespace execgate
