#pragma once

#include <set>

#include "engine/files/path_rules.hpp"
#include "launcher/base/location.hpp"
#include "launcher/setup/mount.hpp"
#include "launcher/setup/request.hpp"

namespace execgate {

// A folder of the user's that the private view shows copy-on-write.
struct Overlay {
  std::string target;
  std::string lower;
  std::string upper;  // takes the changes; shown alone where the file system cannot do overlays
  std::string work;   // an empty folder on the file system of `upper`, for this run alone
};

// The one plan for the mounts, Landlock and the broker. Paths go in as the user spelled them, and are kept as
// real ones.
struct FilePlan {
  // All that decides what may be written. It changes nothing on disk.
  static Result<FilePlan> of(const SetupRequest& request);
  // An error where it is protected, or is the home folder by accident.
  Result<> check_workspace(const SetupRequest& request) const;

  // Whether a path goes through a link that an earlier sandbox could have pointed anywhere.
  bool is_forgeable(const Location& location) const;
  // `grant` gets the real path.
  void add(const Location& location, PathGrant grant = {});
  // Skips what is missing, forgeable or readable already, or holds the home folder. True where it was
  // granted.
  bool grant_reading(const Location& location);
  bool grant_reading(const std::string& path) { return grant_reading(locate(path)); }
  // For a folder that the run makes if it is missing. Gives its real path.
  Result<std::string> grant_own_folder(const std::string& path, const std::string& purpose);
  // Also keeps the links on the way to it from being replaced.
  void protect(ProtectedPath protection);
  // For an entry of filesystem.hide, and one of allowSockets.
  void hide(const Entry& entry);
  void show_socket(const Entry& entry);
  // The rules for paths as the sandbox sees them.
  PathRules rules_inside() const;
  // The plan under report-only files, where they could stop a write.
  std::optional<FilePlan> under_report() const;

  Machine machine = Machine::host;
  std::string home;
  std::string private_home;  // where the host keeps it
  PathRules rules;           // for the host's files
  Words warnings;
  std::shared_ptr<const Policy> if_enforced;

  // The rest is for the private view alone.
  bool replaces_home = false;   // the private home is at `home`; otherwise it is granted where it lies
  Words temporary_folders;      // empty at each start
  std::set<std::string> links;  // on the ways to what is granted
  std::vector<Overlay> overlays;
  Words read_only_in_home;  // relative to the private home
  Words unreachable;        // FIFOs and sockets that lie in a grant
  Words sockets;            // of allowSockets: to be seen, but not read
  std::vector<Mount>
      rebuilt_folders;  // read-only ones of the host's, each a tmpfs and a mount for each entry
  const BoxSetup* box = nullptr;
  bool has_engine = false;
  std::vector<Mount> last_mounts;  // for a box or an engine, in folders of the sandbox's own
};

// The programs on PATH, the root command, and what they need of their installations.
void grant_installed_tools(FilePlan& plan, const Environment& environment, const Words& root_command);
// `path` is absolute.
void grant_program(FilePlan& plan, const std::string& path);

// The git folders of a linked worktree or a submodule, where they point back at `workspace`.
Words linked_git_folders(const std::string& workspace);
// Warns where git cannot work.
void prepare_git(FilePlan& plan, EnvironmentChanges& variables);

// The agent's state folders and the skills stores.
Result<> plan_agent_state(FilePlan& plan, const SetupRequest& request);

}  // namespace execgate
