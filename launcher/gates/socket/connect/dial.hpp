#pragma once

#include "engine/hosts/proxy_settings.hpp"
#include "launcher/base/event_loop.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

// Each callback may run at once. Ending the subscription gives up, and then it never runs.
using OnDialled = std::function<void(Result<Fd>)>;

// Connects to the first of the endpoints that answers, giving each a head start on the next.
[[nodiscard]] Subscription dial(EventLoop& loop, const Target& owner, const std::vector<Endpoint>& endpoints,
                                OnDialled on_dialled);

}  // namespace execgate
