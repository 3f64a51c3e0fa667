#pragma once

#include "engine/base/result.hpp"

namespace execgate {

// What this program does under the name `sudo`, which a setuid copy has in a box whose image lacks the real
// one. It knows the usual options, and keeps the caller's variables. Returns only where it starts no command.
Result<> act_as_sudo(int argc, char** argv);

}  // namespace execgate
