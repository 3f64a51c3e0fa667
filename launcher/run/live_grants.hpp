#pragma once

#include "launcher/sandbox/namespaces.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// Opens a path of filesystem.read or filesystem.write to a run in the private view. An error says why that
// takes a restart, and then nothing has changed.
Result<> grant_live(const Entry& entry, Access access, const SetupRequest& request,
                    SandboxDescription& sandbox, const Namespaces& namespaces);

}  // namespace execgate
