#pragma once

#include "launcher/setup/agent_copy.hpp"

namespace execgate {

// Claude Code finds an editor by a file in `folder`, the user's ide/. Those that have this workspace open are
// copied.
Result<> carry_editor_locks(const HomeSetup& home, const std::string& folder, const SetupCopier& copier,
                            CarriedFiles& files);

}  // namespace execgate
