#pragma once

#include <sys/socket.h>
#include <sys/stat.h>

#include "launcher/base/fd.hpp"

// In a user namespace the host's other users all look alike, and one of the namespace's own can pass for
// root. So a supervisor that enters one leaves a process behind, which says who they really are.
namespace execgate {

Result<> keep_sight_of_host_ids();

// As stat(), and as getsockopt() for SO_PEERCRED and SO_PEERGROUPS, with the host's ids.
int host_stat(const char* path, struct stat* status);
int host_peer_option(int socket, int name, void* value, socklen_t* size);

}  // namespace execgate
