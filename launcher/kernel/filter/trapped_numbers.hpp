#pragma once

namespace execgate {

// The shared view's datagram sockets, and the stand-ins for hidden files, get descriptor numbers with these
// bits set: 768 to 1023, 1792 to 2047, and so on. The filter traps their calls on those numbers alone, so
// other descriptors pay nothing.
constexpr int trapped_fd_bits = 0x300;

}  // namespace execgate
