#include "engine/data/profile.hpp"

#include <algorithm>

namespace execgate {
namespace {

Profile claude_code() {
  return {
      .name = "claude-code",
      .programs = {"claude", "@anthropic-ai/claude-code"},
      .model_hosts = {"api.anthropic.com", "platform.claude.com"},
      .credential_service = "anthropic",
      .state = {{"CLAUDE_CONFIG_DIR",
                 "",
                 ".claude",
                 {"settings.json", "CLAUDE.md", "keybindings.json", "agents", "commands", "output-styles"},
                 "skills",
                 "settings.json ../.claude.json"}}};
}

Profile codex() {
  return {.name = "codex",
          .programs = {"codex", "@openai/codex"},
          .model_hosts = {"api.openai.com", "auth.openai.com", "chatgpt.com"},
          .credential_service = "openai",
          .state = {{"CODEX_HOME",
                     "",
                     ".codex",
                     {"config.toml", "hooks.json", "AGENTS.md", "prompts", "rules"},
                     "skills",
                     "config.toml hooks.json"}},
          // Else its interface has a shared daemon run the commands. Older versions reject --no-daemon.
          .terminal_arguments = {"-c", "features.daemon_auto_start=false"}};
}

Profile opencode() {
  return {
      .name = "opencode",
      .programs = {"opencode", "opencode-ai"},
      .state = {{"XDG_CONFIG_HOME",
                 "opencode",
                 ".config/opencode",
                 {"opencode.json", "opencode.jsonc", "AGENTS.md", "agent", "agents", "command", "commands"},
                 "skills",
                 "opencode.json opencode.jsonc"},
                {"XDG_DATA_HOME", "opencode", ".local/share/opencode"},
                {"XDG_STATE_HOME", "opencode", ".local/state/opencode"}}};
}

Profile gemini() {
  return {.name = "gemini",
          .programs = {"gemini", "@google/gemini-cli"},
          .model_hosts = {"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
                          "oauth2.googleapis.com"},
          .credential_service = "google",
          .state = {{"GEMINI_CLI_HOME",
                     ".gemini",
                     ".gemini",
                     {"settings.json", "GEMINI.md", "commands"},
                     "skills",
                     "settings.json"}}};
}

Profile grok_build() {
  return {.name = "grok-build",
          .programs = {"grok", "@xai-official/grok"},
          .model_hosts = {"api.x.ai", "auth.x.ai", "cli-chat-proxy.grok.com"},
          .credential_service = "xai",
          .state = {{"GROK_HOME", "", ".grok", {"config.toml", "AGENTS.md"}, "skills", "config.toml"}}};
}

Profile with_programs(Profile profile) {
  const AgentPrograms programs = programs_of_agent(profile.name);
  profile.housekeeping = programs.housekeeping;
  profile.variables = programs.variables;
  profile.built_in_tools = programs.built_in_tools;
  return profile;
}

}  // namespace

std::span<const Profile> all_profiles() {
  static const Profile profiles[] = {{.name = "none"},          with_programs(claude_code()),
                                     with_programs(codex()),    with_programs(grok_build()),
                                     with_programs(opencode()), with_programs(gemini())};
  return profiles;
}

const Profile* find_profile(std::string_view name) {
  const auto profiles = all_profiles();
  const auto found = std::ranges::find(profiles, name, &Profile::name);
  return found == profiles.end() ? nullptr : &*found;
}

bool names_agent(const Profile& profile, std::string_view word) {
  const auto package = word.substr(0, word.find('@', 1));
  return std::ranges::any_of(profile.programs,
                             [&](const auto& name) { return name == base_name(word) || name == package; });
}

}  // namespace execgate
