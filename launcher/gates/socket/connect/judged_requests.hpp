#pragma once

#include "launcher/gates/socket/network_core.hpp"

namespace execgate {

// Lets the relay have the requests on this connection judged. `job.upstream` must be connected.
void judge_requests_of(RelayJob& job, NetworkCore& core, const Caller& caller, const Target& owner,
                       const Proxy* proxy);

}  // namespace execgate
