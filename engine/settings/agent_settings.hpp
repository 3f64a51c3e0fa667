#pragma once

#include "engine/base/environment.hpp"
#include "engine/data/agent_service.hpp"
#include "engine/settings/settings_tree.hpp"

// What execgate reads in the settings of agents.
namespace execgate {

// The MCP servers and hooks. `${NAME}` in a server's words is taken from `environment`.
std::vector<AgentService> services_in(const SettingsNode& settings, std::string_view workspace,
                                      const Environment& environment);

// The words of a server's or hook's command line, any of which may be a path.
Words words_of_service(const AgentService& service);

// The instruction files, policies and plugins that the settings name, as written.
Words files_named_in(const SettingsNode& settings);

// The `@path` imports of an instruction file.
Words imports_in(std::string_view markdown);

// The sandbox's copy of one of the user's files: without other workspaces' entries, and with the answers that
// were given inside, which `own` has. Claude Code keeps its login and history beside its settings, so of that
// file only a few settings are taken.
SettingsNode settings_for_workspace(std::string_view file_name, SettingsNode users, const SettingsNode& own,
                                    const std::string& workspace);

// Drops the entries of `projects` that have no bearing on the workspace.
void keep_only_workspace(SettingsNode& settings, const std::string& workspace);

// Rewrites the paths into the folder `from`. Commands stay, since agents remember which ones the user trusts.
void move_paths(SettingsNode& settings, const std::string& from, const std::string& to);

// `entry` is `dotted.key=value`.
void override_setting(SettingsNode& settings, std::string_view entry);

// An instruction file with this note on the sandbox, in place of an earlier one.
std::string with_sandbox_note(std::string_view instructions, std::string_view note);
// An agent's own sandbox cannot start inside this one, and then no command runs. True where it was on.
bool turn_off_own_sandbox(SettingsNode& settings);

}  // namespace execgate
