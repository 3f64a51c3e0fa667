#pragma once

#include "launcher/relay/program/shared.hpp"

namespace execgate::relay {

// Asks the company proxy at the other end of `socket` for a tunnel, and reports how that went. Closing the
// descriptor that it returns gives up.
std::weak_ptr<Descriptor> open_tunnel(Shared& shared, const OpenTunnel& order, Fd socket);

}  // namespace execgate::relay
