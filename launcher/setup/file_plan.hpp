#pragma once

#include "engine/files/path_rules.hpp"
#include "launcher/base/location.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

struct FileRequest {
  const RunOptions& options;
  const LoadedPolicy& loaded;
  const Places& places;
  Words protected_files{};  // this run's audit log and control socket
  bool traps = true;        // false under the preload back end
};

// Gathers a run's path rules. Paths go in as the user spelled them, and are kept as real ones.
struct FilePlan {
  // All that decides what may be written. It changes nothing on disk.
  static Result<FilePlan> of(const FileRequest& request, const Environment& environment);

  // An error where it is protected, or is the home folder by accident.
  Result<> check_workspace(const FileRequest& request) const;

  // Whether a path goes through a link that an earlier sandbox could have pointed anywhere.
  bool is_forgeable(const Location& location) const;
  // `grant` gets the real path.
  void add(Location location, PathGrant grant = {});
  // Skips what is missing, forgeable or readable already, or holds the home folder. True where it was
  // granted.
  bool grant_reading(Location location);
  bool grant_reading(const std::string& path) { return grant_reading(locate(path)); }
  // For a folder that the run makes if it is missing. Gives its real path.
  Result<std::string> grant_own_folder(const std::string& path, const std::string& purpose);
  // Also keeps the links on the way to it from being replaced.
  void shield(Shield shield);

  std::string home;
  std::string caches;
  PathRules rules;
  OpenedFiles opened;
  Words warnings;
};

// The programs on PATH, the root command, and what they need of their installations.
void grant_installed_tools(FilePlan& plan, const Environment& environment, const Words& root_command);

// The git folders of a linked worktree or a submodule, where they point back at `workspace`.
Words linked_git_folders(const std::string& workspace);
// Points git at a copy of the user's configuration that holds no login, and warns where it cannot work.
Result<> share_git_settings(FilePlan& plan, const Places& places, Environment& environment);

// The agent's state folders and the skills stores.
Result<> plan_agent_state(FilePlan& plan, const FileRequest& request, const Environment& environment);
// Makes the state folders, copies the user's settings in, and points the agent at them.
Result<> furnish_agent_state(const FileRequest& request, Environment& environment);

// Makes the sandbox's cache folder, and points package managers at it.
Result<> furnish_caches(const FilePlan& plan, Environment& environment);

}  // namespace execgate
