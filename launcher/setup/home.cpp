#include "launcher/setup/home.hpp"

#include "engine/data/usual_places.hpp"

namespace execgate {

Result<> prepare_home(FilePlan& plan, const SetupRequest& request, EnvironmentChanges& variables) {
  const Environment& environment = request.environment;
  TRY(make_folders(plan.private_home));
  TRY(make_folders(plan.caches));
  const auto is_writable = [&](std::string_view path) {
    return path.starts_with('/') && plan.rules.judge_write(path).decision == Decision::allow;
  };
  // A cache that the policy grants stays where it is.
  for (const auto& [variable, in_home] : usual_places::caches) {
    const std::string usual = path_in(plan.home, in_home);
    if (is_writable(environment.get(variable).value_or(usual))) continue;
    variables.set(variable, path_in(plan.caches, in_home.substr(in_home.starts_with('.') ? 1 : 0)));
  }
  // Or pnpm would warn, at every command, of a file that it finds and cannot read.
  const Location npm_settings = locate(path_in(plan.home, ".npmrc"));
  if (npm_settings.exists && !plan.rules.may_read(npm_settings.real) &&
      !environment.get("npm_config_userconfig") && !environment.get("NPM_CONFIG_USERCONFIG")) {
    variables.set("npm_config_userconfig", "/dev/null");
  }
  for (const std::string_view variable : usual_places::cache_overrides) {
    if (const auto value = environment.get(variable);
        value && value->starts_with('/') && !is_writable(*value)) {
      variables.unset(variable);
    }
  }
  return {};
}

}  // namespace execgate
