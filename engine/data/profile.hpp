#pragma once

#include <span>

#include "engine/base/text.hpp"
#include "engine/data/housekeeping.hpp"

namespace execgate {

// A folder where an agent keeps its state, and how to move it into the sandbox's own.
struct StateFolder {
  std::string variable;       // points the agent at the sandbox's copy
  std::string subfolder{};    // where the agent looks below that variable's value; often empty
  std::string usual_place{};  // the user's own folder, relative to the home folder
  std::string skills{};       // the name in it of the skills store, if any

  // The rest are names in it, and may have wildcards. `../NAME` lies beside it.
  Words settings{};       // the user's set-up, which is copied in; never a login
  Words guards{};         // of those, the hooks and rules that the agent must not run without
  Words service_files{};  // name MCP servers, hooks and other files
  Words logins{};         // shared by all workspaces
  Words records{};        // of conversations
  Words instructions{};   // the first of them that the user has, or else the last, is told of the sandbox
  Words instructions_above{};  // read from each folder above the workspace

  std::string fallback_instructions{};  // relative to the home folder
  Words overrides{};                    // `key=value` for the copy of the first service file
};

struct Profile {
  std::string name;
  Words programs{};  // root commands that mean this agent
  Words model_hosts{};
  std::string credential_service{};  // whose base URL variables point the agent at another model host
  std::vector<StateFolder> state{};
  Words environment{};         // NAME=value entries that keep the agent inside the sandbox
  Words terminal_arguments{};  // the same, put after its name where it runs on a terminal
  Housekeeping housekeeping{};
  std::string_view variables{};  // NAME=value entries, one a line, that the agent sets and that load no code
  std::span<const BuiltInTool> built_in_tools{};
  bool is_users = false;  // from a file
};

std::span<const Profile> all_profiles();
// Only before any profile is in use.
void add_profile(Profile profile);
// Null for a name that is no agent's.
const Profile* find_profile(std::string_view name);
// Whether a word of a command line is this agent's program or package.
bool names_agent(const Profile& profile, std::string_view word);

}  // namespace execgate
