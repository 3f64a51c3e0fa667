#include "launcher/terminal/pty.hpp"

#include <fcntl.h>

#include <array>
#include <cstdlib>

namespace execgate {

Result<Pty> Pty::open(const View& view) {
  constexpr std::string_view failure = "cannot make a pseudo-terminal";
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master = TRY(view.open("/dev/ptmx", flags | O_NONBLOCK));
  std::array<char, 64> name{};
  if (::unlockpt(master.get()) != 0 || ::ptsname_r(master.get(), name.data(), name.size()) != 0)
    return system_failure(failure);
  Fd slave = TRY(view.open(name.data(), flags));
  return Pty{std::move(master), std::move(slave)};
}

}  // namespace execgate
