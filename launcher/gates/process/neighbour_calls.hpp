#pragma once

#include "launcher/gates/gate_services.hpp"

namespace execgate {

// Where the sandbox shares a host, keeps it from other programs' priorities and System V IPC objects.
void serve_neighbour_calls(const GateServices& services);

}  // namespace execgate
