#pragma once

namespace execgate {

// The sandbox shares each socket's flags, and can switch a connect or a close to blocking at the last moment.
// While one of these lives, a timer interrupts such a wait of the main thread. They do not nest.
class Impatience {
 public:
  Impatience();
  Impatience(const Impatience&) = delete;
  ~Impatience();
};

}  // namespace execgate
