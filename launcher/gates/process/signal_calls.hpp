#pragma once

#include "launcher/gates/gate_services.hpp"

namespace execgate {

// Keeps the sandbox's signals inside it, on kernels whose Landlock cannot.
void serve_signal_calls(const GateServices& services);

}  // namespace execgate
