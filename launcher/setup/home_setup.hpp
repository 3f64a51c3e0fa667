#pragma once

#include "engine/settings/settings_secrets.hpp"
#include "launcher/setup/carried_files.hpp"
#include "launcher/setup/home.hpp"
#include "launcher/state/agent_files.hpp"

// The steps that fill a private home.
namespace execgate {

constexpr size_t max_login_size = 1 << 20;

// A file or folder of the user's, and its counterpart.
struct HomePlace {
  std::string users;  // absolute
  std::string own;    // relative to the private home; empty where the policy gives the sandbox the user's
};

struct HomeSetup {
  FilePlan& plan;
  const SetupRequest& request;
  EnvironmentChanges& variables;
  SettingsSecrets& secrets;
  const UntrustedFolder& folder;
  std::string records;  // a folder for this workspace that no sandbox can reach
  CarriedFiles files;   // all but an agent's
  Words read_only{};    // what the sandbox must not change in its home folder
  Environment moved{};  // folders that the user's settings name, by variable

  // Where the sandbox finds a path of its private home.
  std::string inside(std::string_view own = "") const;
  // npm's variables count in either case.
  std::optional<std::string_view> given_variable(std::string_view name) const;
  void set_variable(std::string_view name, const std::optional<std::string>& value) const;
  // For a path of engine/data/home_places.hpp.
  HomePlace place(std::string_view path) const;
  // The same for one of the user's files, whose `own` is also empty where the policy lets the sandbox read
  // it.
  HomePlace file_place(std::string_view path) const;
  // With the user's home folder for a leading `~`, `$HOME` or the like.
  std::string expand_home(std::string_view path) const;
  // Where one of the user's files really is; empty where it is missing or hidden, or a sandbox could have
  // chosen it.
  std::string source(const std::string& path) const;
  // Whether the sandbox can change it, so that the paths in it are not the user's word.
  bool is_writable(const std::string& real_path) const { return plan.rules.in_write_area(real_path); }
};

// Says which secrets a copy lacks.
void report_removed_secrets(const std::string& path, const Words& removed);
void report_not_carried(const std::string& path, const Error& cause);

Result<> carry_tool_settings(HomeSetup& home);
// Keeps what the user has installed for Python, Ruby, node and mise in use beside what the sandbox installs.
Result<> show_users_libraries(HomeSetup& home);
Result<> carry_git_settings(HomeSetup& home);
// Gives the lock on the overlays' work folders, which the run must hold.
Result<Fd> plan_downloads(HomeSetup& home);
// Gives the workspace's installed packages files of their own, where they are hard links into the user's
// stores.
Result<> unlink_from_stores(const HomeSetup& home);
// Fills the agent's state folders, and points the agent at them. Gives the logins that it linked.
Result<std::vector<SharedLogin>> prepare_agent_state(HomeSetup& home);
// The value of a state folder's variable under --agent-state.
std::string named_state_folder(const StateFolder& state, const Profile& profile, const RunOptions& options);
// Takes a login that the agent saved over its link, and puts the link back.
Result<> link_login(const UntrustedFolder& home, const SharedLogin& login);
// What release 0.1.0 kept for this workspace: its caches, and its part of a state folder that all shared.
std::string old_state_folder(const Profile& profile, const StateFolder& state, const Places& places);
void migrate_caches(const HomeSetup& home);
Result<> migrate_agent_state(const HomeSetup& home, const StateFolder& state, const std::string& own);
// Under the shared view, `~/path` leads to what is granted there.
Result<> link_grants(HomeSetup& home);

}  // namespace execgate
