#pragma once

#include "launcher/relay/program/shared.hpp"

namespace execgate::relay {

// Splices two sockets. Where the order says so, what the client sends goes on only once the hosts that it
// names have passed, and a connection to an inspected host is intercepted.
void carry_connection(Shared& shared, Job job, const Carry& order, Fd client, Fd upstream);

}  // namespace execgate::relay
