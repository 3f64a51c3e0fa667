#pragma once

#include "engine/commands/command_judge.hpp"
#include "engine/hosts/proxy_settings.hpp"
#include "launcher/setup/home.hpp"
#include "launcher/setup/mount_plan.hpp"

namespace execgate {

// What a sandbox is to be, as plain data. The enforcers carry it out, and change none of it.
struct SandboxDescription {
  Words command;
  CommandContext commands;  // with the sandbox's environment
  Machine machine;
  bool confines_files;
  PathRules files;  // for paths as the sandbox sees them
  FilePlan plan;    // its rules are for the host's files
  std::set<std::string> tracked_hidden_files;
  std::vector<Mount> mounts;  // for the private view
  std::unique_ptr<HomeInUse> home;
  ProxySettings proxies;

  const Environment& environment() const { return commands.environment; }
  // Whether the rules let the agent change a real path, with or without asking. Modes are not considered.
  bool may_write(const std::string& path) const { return may_write(files, path); }
  bool may_write_on_host(const std::string& path) const { return may_write(plan.rules, path); }
  // Landlock alone would let a hidden program inside a grant be run.
  bool hides(const std::string& path) const;

 private:
  bool may_write(const PathRules& rules, const std::string& path) const;
};

// Also makes the folders and copies that the description names. `run_folder` goes at the end of the run.
// `secrets` is given those in the user's settings. After that, `set_up_trust` may put files in `run_folder`.
Result<SandboxDescription> describe_sandbox(const SetupRequest& request, const std::string& run_folder,
                                            SettingsSecrets& secrets,
                                            const std::function<Result<>(EnvironmentChanges&)>& set_up_trust);

// `check --write`.
Result<Ruling> check_write(const SetupRequest& request, const std::string& path);
// Whether the agent could write a real path, for subcommands that start no sandbox.
Result<std::function<bool(const std::string&)>> writable_paths(const SetupRequest& request);

}  // namespace execgate
