#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

class SettingsSecrets;

// A login that was made in a sandbox. Each private home has a link to it.
struct SharedLogin {
  std::string own;  // relative to the private home
  std::string shared;
};

// A private home, for the time of a run.
struct HomeInUse {
  // Keeps a changed login, and names the files that the user would look for in their own home folder.
  ~HomeInUse();

  std::string path;
  std::string users_home;
  std::string workspace;
  timespec start{};
  Words tool_folders;  // such as `go`, which nobody looks into
  std::vector<SharedLogin> logins;
  Fd overlay_lock;
};

// Fills the private home, and adds to the plan what that needs. It comes after the other grants.
Result<std::unique_ptr<HomeInUse>> prepare_home(FilePlan& plan, const SetupRequest& request,
                                                EnvironmentChanges& variables, SettingsSecrets& secrets);

}  // namespace execgate
