#pragma once

#include "launcher/state/accounts.hpp"

namespace execgate {

// Gives the user an account with sudo in the new box at `root`, and `folder`, where that is not empty.
Result<> add_box_account(const std::string& root, const Account& user, const std::string& folder);

}  // namespace execgate
