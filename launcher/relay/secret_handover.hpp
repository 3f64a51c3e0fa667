#pragma once

#include "engine/settings/settings_secrets.hpp"
#include "launcher/relay/keeper.hpp"
#include "launcher/relay/relay_client.hpp"
#include "launcher/setup/kept_logins.hpp"

namespace execgate {

// Brings a run's secrets to the relay, in the order of its members. It must outlive the private home's use.
class SecretHandover {
 public:
  SecretHandover(RelayClient& relay, const RunOptions& options, Places places)
      : relay_(relay), options_(options), places_(std::move(places)) {}

  // The first step of a run. Gives the relay the secrets of the environment and of the store, the company
  // proxy's password, and the way to the logins. This process's own environment then holds placeholders, and
  // no secret, whether it has a place to go or not.
  Result<> begin(const LoadedPolicy& loaded);
  // For the secrets in the user's settings. `environment` is the sandbox's.
  Result<SettingsSecrets*> open_settings(const Policy& policy, const Environment& environment);
  // Gives the relay those too. Makes the sandbox's clients trust it, through files in `folder` and variables.
  Result<> finish(const std::string& folder, const std::string& workspace, const Environment& environment,
                  EnvironmentChanges& variables);

  // Brings a live run up to date with the store. Gives a line for each change that has not taken effect.
  Words reload(const Policy& policy);
  // Once the sandbox has ended.
  void note_end() {
    if (logins_) logins_->note_file();
  }
  bool is_own_process(pid_t process) const {
    return relay_.is_relay(process) || process == keeper_.process();
  }

 private:
  Result<> move_secrets(const LoadedPolicy& loaded);
  Result<> start_keeper(const LoadedPolicy& loaded);
  Result<Words> resend_stored_secrets(const Policy& policy);

  RelayClient& relay_;
  const RunOptions& options_;
  Places places_;
  std::unique_ptr<KeptLogins> logins_;
  Keeper keeper_;
  std::string store_stamp_;  // of the store as it was read last
  Fd first_environment_;  // until finish(), where that held a secret; so no process that is forked has it in
                          // memory
  std::optional<SettingsSecrets> settings_;
};

// This process's environment after the hand-over, with the values of --env.
Environment environment_for_sandbox(const RunOptions& options);

// What functions that have returned left of a secret. The heap needs no such call: see launcher/link.
void wipe_dead_stack();

}  // namespace execgate
