#include "launcher/setup/agent_setup.hpp"

#include "engine/settings/agent_settings.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr size_t largest_settings_file = 64 << 20;

// Empty where there is no such file.
Result<std::string> read_settings(const std::string& path, int more_flags = 0) {
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK | more_flags);
  if (!file && file.error().code == ENOENT) return "";
  if (!file) return Failure(file.error());
  return read_all(file->get(), largest_settings_file);
}

// Where the agent finds one of its files outside the sandbox. `../NAME` lies beside the state folder, until
// the variable moves that folder; then it lies inside.
std::string users_file(const StateFolder& state, std::string_view name, const Places& places) {
  const Environment outside = own_environment();
  if (const auto moved = outside.get(state.variable); moved && !moved->empty()) {
    return fmt::format("{}/{}/{}", *moved, state.subfolder, base_name(name));
  }
  const auto folder = fmt::format("{}/{}", places.home, state.usual_place);
  return fmt::format("{}/{}", name.starts_with("../") ? folder_of(folder) : folder, base_name(name));
}

std::vector<AgentService> users_services(const StateFolder& state, const CommandContext& context,
                                         const Places& places) {
  const std::string own_folder =
      real_path(std::string(context.environment.get(state.variable).value_or(""))).value_or("");
  std::vector<AgentService> services;
  for (const auto name : split(state.service_files, ' ')) {
    const auto path = real_path(users_file(state, name, places));
    // What the agent can write is not the user's own.
    if (!path || is_within(*path, context.workspace) || (!own_folder.empty() && is_within(*path, own_folder)))
      continue;
    const auto text = read_settings(*path);
    if (text && text->empty()) continue;
    auto found =
        text ? services_in(name, *text, context.workspace, context.environment) : Failure(text.error());
    if (found) {
      std::ranges::move(*found, std::back_inserter(services));
    } else {
      report(printable(fmt::format("{}: {}; its MCP servers and hooks are judged like any command", *path,
                                   found.error().message)));
    }
  }
  return services;
}

Result<> seed_claude_settings(const StateFolder& state, const CommandContext& context, const Places& places) {
  const auto folder = context.environment.get(state.variable);
  if (!folder) return {};
  const std::string own = fmt::format("{}/.claude.json", *folder);
  const std::string users = users_file(state, "../.claude.json", places);
  if (const auto same = real_path(users);
      same && *same == real_path(std::string(*folder)).value_or("") + "/.claude.json")
    return {};
  // A link that the sandbox left there could lead to a secret.
  const std::string merged = with_claude_settings(read_settings(own, O_NOFOLLOW).value_or(""),
                                                  read_settings(users).value_or(""), context.workspace);
  return merged.empty() ? Result<>() : replace_file(own, merged);
}

}  // namespace

void keep_agent_inside(const Profile& profile, Words& command, EnvironmentChanges& variables) {
  for (const std::string& entry : profile.environment) {
    variables.set(Environment::name_of(entry), Environment::value_of(entry));
  }
  const auto name =
      std::ranges::find_if(command, [&](const auto& word) { return names_agent(profile, word); });
  if (name != command.end() && !profile.terminal_arguments.empty() && ::isatty(STDIN_FILENO) == 1) {
    command.insert(name + 1, profile.terminal_arguments.begin(), profile.terminal_arguments.end());
  }
}

Result<CommandContext> command_context(const SetupRequest& request, const Environment& environment) {
  const Profile& profile = *request.loaded.profile;
  const Places& places = request.places;
  CommandContext context{profile, environment, request.loaded.workspace};

  for (const StateFolder& state : profile.state) {
    std::ranges::move(users_services(state, context, places), std::back_inserter(context.services));
  }
  return context;
}

Result<> seed_agent_settings(const CommandContext& context, const Places& places) {
  return context.profile.name == "claude-code"
             ? seed_claude_settings(context.profile.state[0], context, places)
             : Result<>();
}

Result<CommandContext> command_context(const SetupRequest& request) {
  Words no_command;
  EnvironmentChanges variables;
  keep_agent_inside(*request.loaded.profile, no_command, variables);
  return command_context(request, variables.applied_to(request.environment));
}

}  // namespace execgate
