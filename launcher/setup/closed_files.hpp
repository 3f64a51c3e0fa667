#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

// Modes do not stop root, so this takes what is not world-readable out of the system's grants.
void close_roots_files(FilePlan& plan);

// A read-only mount does not stop a write to a FIFO, nor does Landlock below a folder of the sandbox's own.
void close_fifos(FilePlan& plan);

}  // namespace execgate
