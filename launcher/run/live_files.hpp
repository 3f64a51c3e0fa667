#pragma once

#include "launcher/sandbox/namespaces.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// Makes a running sandbox's files follow a changed policy.
class LiveFiles {
 public:
  // `namespaces` is null in the shared view, whose files are fixed at the start.
  LiveFiles(const SetupRequest& request, SandboxDescription& sandbox, const Namespaces* namespaces)
      : request_(request),
        sandbox_(sandbox),
        namespaces_(namespaces),
        brokering_(sandbox.files.brokering()) {}

  // Gives a line for each change that has not taken effect.
  Words follow(const Policy& before, const Policy& after);
  // Shows git the worktrees that were made outside since the start, if `argv` could prune them.
  void follow_worktrees(const Words& argv);

 private:
  Result<> grant(const Entry& entry, Access access);
  Result<> revoke(const Entry& entry, Access access);
  Result<> hide(const Entry& entry);
  Result<> cover(const ProtectedPath& hidden);
  Result<> reveal(const Entry& entry);
  Result<> show_sockets(const Policy& policy);
  Result<> switch_to(FilePlan plan);

  const SetupRequest& request_;
  SandboxDescription& sandbox_;
  const Namespaces* namespaces_;
  Brokering brokering_;  // the filter cannot change
};

}  // namespace execgate
