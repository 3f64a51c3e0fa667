#pragma once

#include <set>

#include "launcher/kernel/target.hpp"

namespace execgate {

// Takes out of `inodes` the sockets that a process or thread has open. Gives the number of its descriptors.
size_t cross_off_open_sockets(const Target& target, std::set<ino_t>& inodes);

// The O_ flags of one of its descriptors, O_CLOEXEC among them.
Result<int> flags_of_descriptor(const Target& target, int fd);

}  // namespace execgate
