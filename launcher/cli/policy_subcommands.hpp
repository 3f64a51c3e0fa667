#pragma once

#include "engine/base/ruling.hpp"
#include "launcher/cli/subcommand.hpp"

// The children of `execgate policy`.
namespace execgate {

Subcommand policy_ls_command();
// `policy allow` and `policy deny`.
Subcommand policy_add_command(Decision decision);
Subcommand policy_rm_command();
Subcommand policy_init_command();
Subcommand policy_import_command();
Subcommand policy_lint_command();

}  // namespace execgate
