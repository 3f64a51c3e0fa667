#pragma once

#include "launcher/decide/arbiter.hpp"
#include "launcher/kernel/listener.hpp"

namespace execgate {

// What every gate works with. All of it outlives the gates and belongs to the main thread.
struct GateServices {
  EventLoop& loop;
  Listener& listener;
  Lineages& lineages;
  Arbiter& arbiter;
};

}  // namespace execgate
