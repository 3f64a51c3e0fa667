#include "launcher/setup/agent_setup.hpp"

#include "engine/settings/agent_settings.hpp"
#include "engine/settings/settings_filter.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/state/agent_files.hpp"

namespace execgate {
namespace {

std::vector<AgentService> users_services(const StateFolder& state, const CommandContext& context,
                                         const SetupRequest& request) {
  const std::string own_folder =
      real_path(std::string(context.environment.get(state.variable).value_or(""))).value_or("");
  std::vector<AgentService> services;
  for (const std::string& name : state.service_files) {
    for (const std::string& file :
         paths_matching(users_agent_file(state, name, request.places, request.environment))) {
      const auto path = real_path(file);
      // What the agent can write is not the user's own.
      if (!path || is_within(*path, context.workspace) ||
          (!request.options.agent_state.empty() && !own_folder.empty() && is_within(*path, own_folder)))
        continue;
      // They start as the sandbox's copy spells them.
      SettingsNode settings = read_agent_settings(file).value_or(SettingsNode{});
      keep_only_workspace(settings, context.workspace);
      remove_secrets(settings, SecretHandling::replace);
      std::ranges::move(services_in(settings, context.workspace, context.environment),
                        std::back_inserter(services));
    }
  }
  return services;
}

// A project's settings beat the user's, and only arguments beat those.
Words arguments_against_own_sandbox(const Profile& profile) {
  const bool is_codex = profile.name == "codex";
  if (!is_codex && profile.name != "claude-code") return {};
  for (std::string folder = real_path(".").value_or("/"); folder != "/";
       folder = std::string(folder_of(folder))) {
    for (const std::string& name : is_codex ? Words{".codex/config.toml"}
                                            : Words{".claude/settings.json", ".claude/settings.local.json"}) {
      const auto text = read_plain_file(path_in(folder, name));
      if (!text) continue;
      auto settings = parse_settings(settings_format_of(name), *text);
      if (!settings || !turn_off_own_sandbox(*settings)) continue;
      return is_codex ? Words{"-c", "sandbox_mode=danger-full-access"}
                      : Words{"--settings", R"({"sandbox":{"enabled":false}})"};
    }
    if (::access(path_in(folder, ".git").c_str(), F_OK) == 0) break;
  }
  return {};
}

}  // namespace

void keep_agent_inside(const Profile& profile, Words& command, EnvironmentChanges& variables) {
  for (const std::string& entry : profile.environment) {
    variables.set(Environment::name_of(entry), Environment::value_of(entry));
  }
  const auto name =
      std::ranges::find_if(command, [&](const auto& word) { return names_agent(profile, word); });
  if (name == command.end()) return;
  Words added = arguments_against_own_sandbox(profile);
  if (::isatty(STDIN_FILENO) == 1) std::ranges::copy(profile.terminal_arguments, std::back_inserter(added));
  command.insert(name + 1, added.begin(), added.end());
}

CommandContext command_context(const SetupRequest& request, const Environment& environment) {
  CommandContext context{*request.loaded.profile, environment, request.loaded.workspace};
  for (const StateFolder& state : context.profile.state) {
    std::ranges::move(users_services(state, context, request), std::back_inserter(context.services));
  }
  return context;
}

Result<CommandContext> command_context(const SetupRequest& request) {
  Words no_command;
  EnvironmentChanges variables;
  keep_agent_inside(*request.loaded.profile, no_command, variables);
  return command_context(request, variables.applied_to(request.environment));
}

}  // namespace execgate
