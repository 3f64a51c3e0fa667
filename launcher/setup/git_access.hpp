#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

// Where its `.git` leads. Empty where `top` is not the top of a repository.
std::string git_folder_of(const std::string& top);

// Whether `allowSockets` holds $SSH_AUTH_SOCK.
bool has_ssh_agent(const Policy& policy, const Environment& environment);

// Grants the `.git` files of the repository's other worktrees. git takes a worktree without one for deleted,
// and prunes its index and HEAD. True where that adds a grant.
bool show_other_worktrees(FilePlan& plan);

}  // namespace execgate
