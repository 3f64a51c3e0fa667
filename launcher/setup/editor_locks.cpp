#include "launcher/setup/editor_locks.hpp"

#include <algorithm>

#include "engine/settings/settings_filter.hpp"
#include "launcher/base/io.hpp"
#include "launcher/state/agent_files.hpp"

namespace execgate {

Result<> carry_editor_locks(const HomeSetup& home, const std::string& folder, const SetupCopier& copier,
                            CarriedFiles& files) {
  const LoadedPolicy& loaded = home.request.loaded;
  for (const std::string& path : paths_matching(folder + "/*.lock")) {
    auto lock = parse_settings(SettingsFormat::json, read_plain_file(home.source(path)).value_or(""));
    if (!lock || !lock->has("workspaceFolders")) continue;
    auto& projects = lock->make("workspaceFolders", SettingsNode::Type::list).items;
    std::erase_if(projects, [&](const SettingsNode& project) {
      return !project.text.starts_with('/') || !is_within(loaded.workspace, project.text);
    });
    if (projects.empty()) continue;
    // A lock whose process cannot be seen is taken for stale.
    lock->erase("pid");
    // The editor acts outside the sandbox, so its key takes a rule for that very port.
    const std::string_view name = base_name(path);
    const std::string rule = fmt::format("localhost:{}", name.substr(0, name.find('.')));
    const bool is_allowed = std::ranges::count(loaded.policy.allow_network, rule, &Entry::text) > 0;
    if (!is_allowed) remove_secrets(*lock, SecretHandling::replace);
    const std::string own = copier.own_path(path_in("ide", name));
    const std::string content = print_settings(SettingsFormat::json, *lock);
    const std::string version = std::to_string(std::hash<std::string>()(content));
    if (!is_allowed && files.is_new_version(own, version))
      report("the agent cannot reach your editor; to let it, start with --allow-network " +
             shell_quoted(rule));
    TRY(files.write(own, version, content, 0600));
  }
  return {};
}

}  // namespace execgate
