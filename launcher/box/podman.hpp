#pragma once

#include "launcher/box/box_record.hpp"

namespace execgate {

// An error that names what boxes lack on this host.
Result<std::string> find_podman();
Result<std::string> run_podman(Words arguments, bool shows_progress = false);

// Moves this process to the box's user ids, and to a mount namespace in which the box's files are at the
// path that it returns. The caller must have one thread.
Result<std::string> enter_box_files(const BoxPlaces& places, const std::string& container);

}  // namespace execgate
