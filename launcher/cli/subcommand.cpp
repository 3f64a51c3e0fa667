#include "launcher/cli/subcommand.hpp"

namespace execgate {

Subcommand execgate_command(std::string_view chosen) {
  Subcommand root{.name = "execgate",
                  .summary = "Judges every program, connection and file write of an AI coding agent."};
  for (const auto make :
       {run_command, check_command, watch_command, pending_command, approve_command, reject_command,
        log_command, diff_command, snapshots_command, undo_command, learn_command, policy_command,
        secret_command, prune_command, box_command, doctor_command}) {
    if (root.children.emplace_back(make()).name == chosen) break;
  }
  return root;
}

}  // namespace execgate
