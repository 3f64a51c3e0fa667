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
      .state = {{.variable = "CLAUDE_CONFIG_DIR",
                 .usual_place = ".claude",
                 .skills = "skills",
                 .settings = {"settings.json", "../.claude.json", "CLAUDE.md", "keybindings.json", "agents",
                              "commands", "hooks", "output-styles", "plugins", "rules", "themes"},
                 .guards = {"hooks/*"},
                 .service_files = {"settings.json", "../.claude.json"},
                 .logins = {".credentials.json"},
                 .records = {"projects", "history.jsonl", "file-history", "todos", "tasks", "plans",
                             "session-env", "sessions", "shell-snapshots", "paste-cache", "debug", "backups",
                             "telemetry"},
                 .instructions = {"rules/execgate.md"},
                 .instructions_above = {"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md",
                                        ".claude/rules/*.md"}}},
      .environment = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
                      "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1"}};
}

Profile codex() {
  return {.name = "codex",
          .programs = {"codex", "@openai/codex"},
          .model_hosts = {"api.openai.com", "auth.openai.com", "chatgpt.com"},
          .credential_service = "openai",
          .state = {{.variable = "CODEX_HOME",
                     .usual_place = ".codex",
                     .skills = "skills",
                     .settings = {"config.toml", "*.config.toml", ".env", "hooks.json", "AGENTS.md",
                                  "AGENTS.override.md", "agents", "hooks", "plugins", "prompts", "rules"},
                     .guards = {"hooks/*", "rules/*"},
                     .service_files = {"config.toml", "*.config.toml", "hooks.json"},
                     .logins = {"auth.json"},
                     .records = {"sessions", "archived_sessions", "*.jsonl", "*.sqlite*", "log", "memories",
                                 "shell_snapshots", "tmp", ".tmp"},
                     .instructions = {"AGENTS.override.md", "AGENTS.md"},
                     .overrides = {"sandbox_mode=danger-full-access", "features.daemon_auto_start=false",
                                   "check_for_update_on_startup=false", "analytics.enabled=false",
                                   "features.plugins=false"}}},
          // Else its interface has a shared daemon run the commands. Older versions reject --no-daemon.
          .terminal_arguments = {"-c", "features.daemon_auto_start=false"}};
}

Profile opencode() {
  return {.name = "opencode",
          .programs = {"opencode", "opencode-ai"},
          .state = {{.variable = "XDG_CONFIG_HOME",
                     .subfolder = "opencode",
                     .usual_place = ".config/opencode",
                     .skills = "skills",
                     .settings = {"*.json", "*.jsonc", "AGENTS.md", "agent*", "command*", "mode*", "plugin*",
                                  "skill", "themes", "tool*", "node_modules", "bun.lock"},
                     .guards = {"plugin*"},
                     .service_files = {"opencode.json", "opencode.jsonc"},
                     .instructions = {"AGENTS.md"},
                     .fallback_instructions = ".claude/CLAUDE.md"},
                    {.variable = "XDG_DATA_HOME",
                     .subfolder = "opencode",
                     .usual_place = ".local/share/opencode",
                     .logins = {"auth.json"},
                     .records = {"*.db*", "log", "snapshot", "storage", "tool-output", "worktree"}},
                    {.variable = "XDG_STATE_HOME",
                     .subfolder = "opencode",
                     .usual_place = ".local/state/opencode",
                     .records = {"*.jsonl", "locks"}}},
          .environment = {"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1"}};
}

Profile gemini() {
  return {
      .name = "gemini",
      .programs = {"gemini", "@google/gemini-cli"},
      .model_hosts = {"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
                      "oauth2.googleapis.com"},
      .credential_service = "google",
      .state = {{.variable = "GEMINI_CLI_HOME",
                 .subfolder = ".gemini",
                 .usual_place = ".gemini",
                 .skills = "skills",
                 .settings = {"settings.json", ".env", "trustedFolders.json", "keybindings.json",
                              "mcp-server-enablement.json", "*.md", "agents", "commands", "extensions",
                              "hooks", "policies"},
                 .guards = {"hooks/*", "policies/*"},
                 .service_files = {"settings.json", ".env"},
                 .logins = {"oauth_creds.json", "google_accounts.json"},
                 .records = {"tmp", "history", "projects.json"},
                 .instructions = {"GEMINI.md"},
                 .overrides = {"general.enableAutoUpdate=false", "general.enableAutoUpdateNotification=false",
                               "privacy.usageStatisticsEnabled=false", "tools.sandbox=false"}}},
      .environment = {"GEMINI_SANDBOX=false"}};
}

Profile grok_build() {
  return {.name = "grok-build",
          .programs = {"grok", "@xai-official/grok"},
          .model_hosts = {"api.x.ai", "auth.x.ai", "cli-chat-proxy.grok.com"},
          .credential_service = "xai",
          .state = {{.variable = "GROK_HOME",
                     .usual_place = ".grok",
                     .skills = "skills",
                     .settings = {"config.toml", "AGENTS.md"},
                     .service_files = {"config.toml"},
                     .logins = {"auth.json"},
                     .records = {"sessions"},
                     .instructions = {"AGENTS.md"}}}};
}

Profile copilot() {
  return {.name = "copilot",
          .programs = {"copilot", "@github/copilot"},
          .model_hosts = {"*.githubcopilot.com", "api.github.com"},
          .state = {{.variable = "COPILOT_HOME",
                     .usual_place = ".copilot",
                     .skills = "skills",
                     .settings = {"settings.json", "mcp-config.json", "lsp-config.json",
                                  "copilot-instructions.md", "agents", "hooks", "instructions",
                                  "installed-plugins"},
                     .guards = {"hooks/*"},
                     .service_files = {"mcp-config.json"},
                     .instructions = {"copilot-instructions.md"}}},
          .environment = {"COPILOT_AUTO_UPDATE=false"}};
}

Profile pi() {
  return {.name = "pi",
          .programs = {"pi", "@mariozechner/pi-coding-agent"},
          .state = {{.variable = "PI_CODING_AGENT_DIR",
                     .usual_place = ".pi/agent",
                     .skills = "skills",
                     .settings = {"settings.json", "models.json", "keybindings.json", "*.md", "extensions",
                                  "git", "prompts", "themes"},
                     .guards = {"extensions/*"},
                     .service_files = {"settings.json", "models.json"},
                     .logins = {"auth.json"},
                     .records = {"sessions"},
                     .instructions = {"AGENTS.md", "CLAUDE.md", "AGENTS.md"},
                     .instructions_above = {"AGENTS.md", "CLAUDE.md"}}},
          .environment = {"PI_OFFLINE=1"}};
}

Profile with_programs(Profile profile) {
  const AgentPrograms programs = programs_of_agent(profile.name);
  profile.housekeeping = programs.housekeeping;
  profile.variables = programs.variables;
  profile.built_in_tools = programs.built_in_tools;
  return profile;
}

std::vector<Profile>& known_profiles() {
  static std::vector<Profile> profiles = [] {
    std::vector<Profile> built_in{{.name = "none"}};
    for (const auto make : {claude_code, codex, grok_build, opencode, gemini, copilot, pi})
      built_in.push_back(with_programs(make()));
    return built_in;
  }();
  return profiles;
}

}  // namespace

std::span<const Profile> all_profiles() {
  return known_profiles();
}

void add_profile(Profile profile) {
  known_profiles().push_back(std::move(profile));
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
