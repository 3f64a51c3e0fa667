#include "launcher/state/organisation_limits.hpp"

#include "engine/base/environment.hpp"
#include "engine/policy/policy_keys.hpp"

namespace execgate {
namespace {

// A file of allow lists alone restricts too, as it turns the lower layers' allows off.
bool restricts(const PolicyFile& file) {
  const auto is_harmless = [&](const auto& stated) {
    const auto* setting = std::ranges::find(setting_keys, stated.first, &SettingKey::key);
    if (setting != std::end(setting_keys)) return (file.rules.*setting->setting).decision == Decision::allow;
    return stated.first == "scripts" || stated.first == "mode" || stated.first.starts_with("retention.") ||
           (stated.first == "credentials" && file.rules.credentials.empty());
  };
  return !std::ranges::all_of(file.stated, is_harmless);
}

}  // namespace

Result<> check_options_against(const PolicyFile& file, const RunOptions& options) {
  const auto refused = [&](std::string_view option, std::string_view cause) {
    return fail("{} is refused: the organisation's policy {} {}", option, printable(file.name), cause);
  };
  if (file.reports_only) return {};
  if (restricts(file)) {
    constexpr std::string_view cause = "could not be enforced with it";
    if (options.backend == RunOptions::Backend::preload) return refused("--backend preload", cause);
    // An agent that can write anywhere can have its commands run outside the sandbox, so every rule would
    // lapse.
    if (!options.confine_files) return refused("--no-filesystem", cause);
  }
  if (file.states("filesystem.write")) {
    constexpr std::string_view cause = "lists what may be written";
    if (!options.agent_state.empty()) return refused("--agent-state", cause);
    if (options.skills == RunOptions::Skills::read_write) return refused("--skills readwrite", cause);
  }
  for (const std::string& passed : options.passed_variables) {
    const std::string_view name = Environment::name_of(passed);
    if (std::ranges::count(file.rules.credentials, name, &CredentialRule::env) > 0) {
      return refused(fmt::format("--env {}", name), "keeps that secret out of the sandbox");
    }
  }
  return {};
}

}  // namespace execgate
