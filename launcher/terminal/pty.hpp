#pragma once

#include "launcher/kernel/view.hpp"

namespace execgate {

// A new pseudo-terminal, which is nobody's controlling terminal. Its master does not block.
struct Pty {
  static Result<Pty> open(const View& view);
  Fd master;
  Fd slave;
};

}  // namespace execgate
