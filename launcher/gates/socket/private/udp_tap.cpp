#include "launcher/gates/socket/private/udp_tap.hpp"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <sys/epoll.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// A raw IPv4 socket's packets start at the IP header, and a raw IPv6 socket's after it.
std::vector<sock_filter> filter_out_loopback(int family) {
  constexpr uint32_t v6_destination = SKF_NET_OFF + static_cast<int>(offsetof(ip6_hdr, ip6_dst));
  const bool v4 = family == AF_INET;
  const sock_filter skip_ip_header = BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0);
  const sock_filter skip_nothing = BPF_STMT(BPF_LDX | BPF_IMM, 0);
  return {v4 ? skip_ip_header : skip_nothing,
          BPF_STMT(BPF_LD | BPF_H | BPF_IND, offsetof(udphdr, uh_dport)),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, dns_port, 2, 0),
          BPF_STMT(static_cast<uint16_t>(BPF_LD | BPF_ABS | (v4 ? BPF_B : BPF_W)),
                   v4 ? uint32_t{offsetof(ip, ip_dst)} : v6_destination),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, v4 ? IN_LOOPBACKNET : 0U, 1, 0),
          BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
          BPF_STMT(BPF_RET | BPF_K, 0)};
}

// One control message: the address that a packet went to, or is to come from.
struct PacketInfo {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> bytes{};

  template <typename Info>
  void set(int level, int type, const Info& info) {
    const cmsghdr header{CMSG_LEN(sizeof info), level, type};
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(&bytes.at(CMSG_LEN(0)), &info, sizeof info);
  }
  Address v6_address() const {
    Address address;
    std::memcpy(address.bytes.data(), &bytes.at(CMSG_LEN(0)), address.bytes.size());
    return address;
  }
};

}  // namespace

Result<> UdpTap::open() {
  constexpr int wanted_buffer = 4 << 20;
  for (const int family : {AF_INET, AF_INET6}) {
    if (family == AF_INET6 && !network_.has_ipv6()) continue;
    Raw& raw = raw_.at(family == AF_INET ? 0 : 1);
    raw.socket = TRY(network_.open_socket(family, SOCK_RAW, IPPROTO_UDP));
    const int fd = raw.socket.get();
    TRY(set_option(fd, SOL_SOCKET, SO_RCVBUF, wanted_buffer));
    if (family == AF_INET6) {
      TRY(set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
      TRY(set_option(fd, IPPROTO_IPV6, IPV6_CHECKSUM, offsetof(udphdr, uh_sum)));
    }
    raw.watch = TRY(loop_.watch(fd, EPOLLIN, [this, family](uint32_t) { receive(family); }));
  }
  return {};
}

Result<> UdpTap::see_loopback(bool wanted) {
  if (std::exchange(sees_loopback_, wanted) == wanted) return {};
  for (const int family : {AF_INET, AF_INET6}) {
    if (socket_of(family) < 0) continue;
    auto filter = wanted ? std::vector<sock_filter>{BPF_STMT(BPF_RET | BPF_K, UINT32_MAX)}
                         : filter_out_loopback(family);
    const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
    TRY(checked(setsockopt(socket_of(family), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program),
                "cannot filter datagrams"));
  }
  return {};
}

bool UdpTap::receive(int family) {
  std::array<char, UINT16_MAX> buffer;
  SocketAddress source{{}, sizeof source.storage};
  PacketInfo info;
  iovec part{buffer.data(), buffer.size()};
  msghdr message{&source.storage, source.size, &part, 1, info.bytes.data(), info.bytes.size(), 0};
  const ssize_t size = recvmsg(socket_of(family), &message, 0);
  if (size < 0) return false;
  std::string_view packet(buffer.data(), size);
  Address destination = info.v6_address();
  if (ip header{}; family == AF_INET) {
    packet.copy(reinterpret_cast<char*>(&header), sizeof header);
    destination = Address::from_v4(ntohl(header.ip_dst.s_addr));
    packet.remove_prefix(std::min(packet.size(), size_t{header.ip_hl} * 4));
  }
  udphdr header{};
  if (packet.copy(reinterpret_cast<char*>(&header), sizeof header) < sizeof header || header.uh_dport == 0)
    return true;
  on_datagram_({{source.endpoint().value_or(Endpoint{}).address, ntohs(header.uh_sport)},
                {destination, ntohs(header.uh_dport)},
                std::string(packet.substr(sizeof header))});
  return true;
}

void UdpTap::drain() {
  constexpr int max_drained = 4096;
  for (const int family : {AF_INET, AF_INET6}) {
    for (int count = 0; count < max_drained && receive(family);) ++count;
  }
}

// IPv4 needs no checksum, and for IPv6 the kernel fills it in.
void UdpTap::send(const TappedDatagram& datagram) const {
  udphdr header{};
  header.uh_sport = htons(datagram.source.port);
  header.uh_dport = htons(datagram.destination.port);
  header.uh_ulen = htons(sizeof header + datagram.bytes.size());
  auto address = SocketAddress::of({datagram.destination.address, 0});
  PacketInfo info;
  if (address.family() == AF_INET) {
    info.set(IPPROTO_IP, IP_PKTINFO, in_pktinfo{0, {htonl(datagram.source.address.v4())}, {}});
  } else {
    in6_pktinfo from{{}, loopback_index};
    std::memcpy(&from.ipi6_addr, datagram.source.address.bytes.data(), sizeof from.ipi6_addr);
    info.set(IPPROTO_IPV6, IPV6_PKTINFO, from);
  }
  std::string packet = std::string(reinterpret_cast<const char*>(&header), sizeof header) + datagram.bytes;
  iovec part{packet.data(), packet.size()};
  const size_t info_size = address.family() == AF_INET ? CMSG_SPACE(sizeof(in_pktinfo)) : info.bytes.size();
  const msghdr message{&address.storage, address.size, &part, 1, info.bytes.data(), info_size, 0};
  sendmsg(socket_of(address.family()), &message, 0);
}

}  // namespace execgate
