#include "launcher/gates/socket/sockets/socket_diag.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
// The kernel's headers come after the C library's, whose definitions they then leave alone.
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

template <typename T>
T leading(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view after_aligned(std::string_view bytes, size_t size) {
  return bytes.substr(std::min<size_t>(NLMSG_ALIGN(size), bytes.size()));
}

template <typename Message>
std::string_view attribute(std::string_view message, unsigned type) {
  for (auto rest = after_aligned(message, sizeof(Message)); rest.size() >= sizeof(nlattr);) {
    const auto header = leading<nlattr>(rest);
    if (header.nla_len < sizeof header) break;
    if (header.nla_type == type) return rest.substr(sizeof header, header.nla_len - sizeof header);
    rest = after_aligned(rest, header.nla_len);
  }
  return {};
}

uint64_t cookie_from(std::span<const uint32_t, 2> halves) {
  return uint64_t{halves[1]} << 32U | halves[0];
}

ListedSocket parse_ip_socket(std::string_view message) {
  const auto entry = leading<inet_diag_msg>(message);
  ListedSocket socket{entry.idiag_inode, cookie_from(entry.id.idiag_cookie), entry.idiag_state, SOCK_STREAM};
  std::memcpy(socket.address.bytes.data(), entry.id.idiag_src, sizeof entry.id.idiag_src);
  if (entry.idiag_family == AF_INET) socket.address = Address::from_v4(ntohl(entry.id.idiag_src[0]));
  socket.is_on_loopback = entry.id.idiag_if == loopback_index;
  socket.v6_only = leading<uint8_t>(attribute<inet_diag_msg>(message, INET_DIAG_SKV6ONLY)) != 0;
  return socket;
}

ListedSocket parse_unix_socket(std::string_view message) {
  constexpr unsigned minor_bits = 20;  // the kernel's own dev_t, not the one of stat()
  const auto entry = leading<unix_diag_msg>(message);
  ListedSocket socket{entry.udiag_ino, cookie_from(entry.udiag_cookie), entry.udiag_state, entry.udiag_type};
  socket.name = attribute<unix_diag_msg>(message, UNIX_DIAG_NAME);
  const auto file = leading<unix_diag_vfs>(attribute<unix_diag_msg>(message, UNIX_DIAG_VFS));
  socket.file_device = makedev(file.udiag_vfs_dev >> minor_bits, file.udiag_vfs_dev % (1U << minor_bits));
  socket.file_inode = file.udiag_vfs_ino;
  return socket;
}

Failure diag_failure(int code) {
  return fail("cannot list this host's sockets (the kernel's sock_diag): {}", std::strerror(code));
}

}  // namespace

template <typename Request>
Result<std::vector<ListedSocket>> SocketDiag::dump(const Request& request,
                                                   ListedSocket (*parse)(std::string_view)) {
  // Kept only after a whole dump, so that no rest of one is taken for the next.
  Fd netlink = std::move(netlink_);
  static_assert(sock_diag_protocol == NETLINK_SOCK_DIAG);
  if (!netlink && open_) netlink = TRY(open_());
  if (!netlink) netlink.reset(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const struct {
    nlmsghdr header;
    Request body;
  } message{{NLMSG_LENGTH(sizeof request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, request};
  if (!netlink || send(netlink.get(), &message, sizeof message, 0) < 0) return diag_failure(errno);

  std::vector<ListedSocket> sockets;
  std::array<char, 8192> buffer;
  while (true) {
    const ssize_t size = recv(netlink.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0) return diag_failure(errno);
    for (std::string_view rest(buffer.data(), size); rest.size() >= sizeof(nlmsghdr);) {
      const auto header = leading<nlmsghdr>(rest);
      const auto body = rest.substr(sizeof header, header.nlmsg_len - sizeof header);
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
        if (const int error = -leading<int>(body); error > 0) return diag_failure(error);
        netlink_ = std::move(netlink);
        return sockets;
      }
      sockets.push_back(parse(body));
      rest = after_aligned(rest, header.nlmsg_len);
    }
  }
}

Result<std::vector<ListedSocket>> SocketDiag::tcp_sockets(int family, uint32_t states, uint16_t port) {
  inet_diag_req_v2 request{static_cast<uint8_t>(family), IPPROTO_TCP, 0, 0, states, {}};
  request.id.idiag_sport = htons(port);
  return dump(request, parse_ip_socket);
}

Result<std::vector<ListedSocket>> SocketDiag::udp_sockets(int family, uint16_t port) {
  inet_diag_req_v2 request{static_cast<uint8_t>(family), IPPROTO_UDP, 0, 0, any_state, {}};
  request.id.idiag_sport = htons(port);
  return dump(request, parse_ip_socket);
}

Result<std::vector<ListedSocket>> SocketDiag::unix_sockets(uint32_t states) {
  return dump(unix_diag_req{AF_UNIX, 0, 0, states, 0, UDIAG_SHOW_NAME | UDIAG_SHOW_VFS, {}},
              parse_unix_socket);
}

}  // namespace execgate
