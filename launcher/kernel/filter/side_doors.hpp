#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include <array>
#include <utility>

namespace execgate {

// Options that could take a TCP socket's packets somewhere else than the address that was judged, and
// the one that would have several datagrams forwarded as one.
constexpr std::array<std::pair<int, int>, 9> steering_options{{
    {SOL_SOCKET, SO_BINDTODEVICE},
    {SOL_SOCKET, SO_BINDTOIFINDEX},
    {IPPROTO_IP, IP_OPTIONS},
    {IPPROTO_IPV6, IPV6_RTHDR},
    {IPPROTO_IPV6, IPV6_2292RTHDR},
    {IPPROTO_IPV6, IPV6_2292PKTOPTIONS},
    {IPPROTO_TCP, TCP_FASTOPEN_CONNECT},
    {IPPROTO_TCP, TCP_ULP},
    {IPPROTO_UDP, UDP_SEGMENT},
}};

}  // namespace execgate
