#pragma once

namespace execgate {

// Datagram sockets get descriptor numbers with these bits set: 768 to 1023, 1792 to 2047, and so on. The
// filter traps most sends and receives on those numbers alone, so other sockets pay nothing.
constexpr int datagram_fd_bits = 0x300;

}  // namespace execgate
