#pragma once

#include "launcher/relay/relay_client.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// The first step of a run. Gives the relay the secrets of the environment and of the store, and the company
// proxy's password. This process's own environment then holds placeholders, and no secret, whether it has a
// place to go or not.
Result<> hand_over_secrets(RelayClient& relay, const RunOptions& options, const Policy& policy,
                           const Places& places);

// Makes the sandbox's clients trust the relay, through files in `folder` and variables that name them.
Result<> set_up_trust(RelayClient& relay, const std::string& folder, const std::string& workspace,
                      Environment& environment);

// This process's environment after the hand-over, with the values of --env.
Environment environment_for_sandbox(const RunOptions& options);

// Brings a live run up to date with the store. Returns the names of the stored secrets that it cannot take
// without a restart, since the sandbox has no placeholder for them.
Result<Words> reload_stored_secrets(RelayClient& relay, const Places& places);

// What functions that have returned left of a secret. The heap needs no such call: see launcher/link.
void wipe_dead_stack();

}  // namespace execgate
