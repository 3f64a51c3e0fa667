#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

// Modes do not stop root, so this takes what is not world-readable out of the system's grants.
// A folder that is too large to search is closed whole. Gives those.
Words close_roots_files(FilePlan& plan);
// For those of them that no later grant has opened.
void warn_of_unsearched(FilePlan& plan, Words folders);

// A read-only mount does not stop a write to a FIFO, nor does Landlock below a folder of the sandbox's own.
void close_fifos(FilePlan& plan);

}  // namespace execgate
