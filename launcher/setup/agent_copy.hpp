#pragma once

#include "launcher/setup/home_setup.hpp"

namespace execgate {

bool matches_any_glob(const Words& globs, const std::string& name);
// The folder below ~/.claude/projects.
std::string claude_project_name(std::string_view workspace);

// Copies the user's set-up of an agent into the sandbox's state folder, without its secrets.
class SetupCopier {
 public:
  struct Target {
    const UntrustedFolder& folder;
    CarriedFiles& files;
    std::string own;     // the state folder, relative to `folder`
    std::string inside;  // and as the sandbox sees it
    bool keeps_existing;
  };

  SetupCopier(const HomeSetup& home, const StateFolder& state, std::string users_folder, Target target)
      : home_(home), state_(state), users_folder_(std::move(users_folder)), target_(std::move(target)) {}

  // `name` is a file or a folder, relative to the state folder. An error where a guard cannot be copied.
  Result<> copy(const std::string& source, const std::string& name);
  // The same for what the agent goes on writing, where the sandbox's changes win.
  Result<> seed(const std::string& source, const std::string& name);
  std::string own_path(const std::string& name) const {
    return target_.own.empty() ? name : path_in(target_.own, name);
  }

  Words instruction_files;  // of the user's, that were copied

 private:
  Result<> copy_entry(const std::string& source, const std::string& name, const std::string& top);
  Result<> copy_file(const std::string& source, const std::string& name, const struct stat& status);
  Result<std::string> filtered(const std::string& name, std::string_view bytes, Words& removed) const;
  bool is_guard(const std::string& name, std::string_view bytes) const;

  const HomeSetup& home_;
  const StateFolder& state_;
  std::string users_folder_;
  Target target_;
  bool is_seeding_ = false;
  std::vector<FileId> open_folders_;
};

}  // namespace execgate
