#pragma once

#include <set>

#include "launcher/setup/untrusted_folder.hpp"
#include "launcher/state/login_store.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// A run's logins: the store that has their tokens, and the agent's login file, which has their placeholders.
class KeptLogins {
 public:
  // Null where the agent's login is left to the sandbox. Real tokens in its file move into the store.
  // `writable` are the folders in which a sandbox could have left a link.
  static Result<std::unique_ptr<KeptLogins>> open(const RunOptions& options, const LoadedPolicy& loaded,
                                                  const Places& places, const Words& writable);
  KeptLogins(const LoginProvider& provider, LoginStore store)
      : provider(provider), store(std::move(store)), first_(this->store.names()) {}
  // Forgets the logins that the file has named and names no more. Some agents log out in no other way.
  // Tells the user of a new one, since any program in the sandbox could have made it.
  ~KeptLogins();
  // Notes which logins the file names now.
  void note_file();

  const LoginProvider& provider;
  const LoginStore store;

 private:
  std::optional<std::string> read_file() const;
  Result<> move_tokens_to_store() const;
  void forget_unnamed() const;

  // Held open, so that the sandbox cannot put the user's own folder in its place.
  std::optional<UntrustedFolder> folder_;
  std::string file_;  // in that
  Words first_;       // the logins of the start
  std::set<std::string> noted_;
};

// Moves the login files that release 0.1.0 left in an agent's state folder to the one that workspaces share.
Result<> share_old_logins(const Profile& profile, const StateFolder& state, const Places& places);

}  // namespace execgate
