#include "launcher/kernel/socket_address.hpp"

#include <netinet/in.h>
#include <sys/un.h>

namespace execgate {
namespace {

constexpr size_t unix_name_offset = offsetof(sockaddr_un, sun_path);

template <typename T>
SocketAddress from_struct(const T& value, size_t size = sizeof(T)) {
  SocketAddress address;
  std::memcpy(&address.storage, &value, sizeof value);
  address.size = size;
  return address;
}

template <typename T>
T as_struct(const SocketAddress& address) {
  T value;
  std::memcpy(&value, &address.storage, sizeof value);
  return value;
}

}  // namespace

Result<SocketAddress> SocketAddress::read(const Target& target, uint64_t pointer, int size) {
  SocketAddress address;
  address.size = size;
  if (address.size > sizeof address.storage || address.size < sizeof(sa_family_t)) {
    return system_failure("socket address", EINVAL);
  }
  TRY(target.read(pointer, &address.storage, address.size));
  return address;
}

SocketAddress SocketAddress::of(const Endpoint& endpoint, int family) {
  if (family == AF_INET) {
    return from_struct(sockaddr_in{AF_INET, htons(endpoint.port), {htonl(endpoint.address.v4())}, {}});
  }
  sockaddr_in6 v6{AF_INET6, htons(endpoint.port), 0, {}, 0};
  std::memcpy(&v6.sin6_addr, endpoint.address.bytes.data(), sizeof v6.sin6_addr);
  return from_struct(v6);
}

SocketAddress SocketAddress::of_unix(std::string_view name) {
  sockaddr_un local{AF_UNIX, {}};
  return from_struct(local, unix_name_offset + name.copy(local.sun_path, sizeof local.sun_path));
}

SocketAddress SocketAddress::of_socket(int fd) {
  SocketAddress address{{}, sizeof storage};
  return getsockname(fd, reinterpret_cast<sockaddr*>(&address.storage), &address.size) == 0 ? address
                                                                                            : SocketAddress{};
}

SocketAddress SocketAddress::of_peer(int fd) {
  // SO_PEERNAME, unlike getpeername(), answers during the handshake. It wants the exact size.
  SocketAddress address = of_socket(fd);
  return getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &address.storage, &address.size) == 0 ? address
                                                                                       : SocketAddress{};
}

std::optional<Endpoint> SocketAddress::endpoint() const {
  if (family() == AF_INET && size >= sizeof(sockaddr_in)) {
    const auto v4 = as_struct<sockaddr_in>(*this);
    return Endpoint{Address::from_v4(ntohl(v4.sin_addr.s_addr)), ntohs(v4.sin_port)};
  }
  if (family() != AF_INET6 || size < offsetof(sockaddr_in6, sin6_scope_id)) return std::nullopt;
  const auto v6 = as_struct<sockaddr_in6>(*this);
  Endpoint endpoint{{}, ntohs(v6.sin6_port)};
  std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  return endpoint;
}

std::string_view SocketAddress::unix_name() const {
  if (family() != AF_UNIX || size <= unix_name_offset || size > sizeof(sockaddr_un)) return {};
  const std::string_view name(reinterpret_cast<const char*>(&storage) + unix_name_offset,
                              size - unix_name_offset);
  return name.front() == '\0' ? name : name.substr(0, name.find('\0'));
}

Result<> SocketAddress::write(const Target& target, uint64_t pointer, uint64_t size_pointer) const {
  const int room = TRY(target.read<int>(size_pointer));
  if (room < 0) return system_failure("socket address", EINVAL);
  TRY(target.write(pointer, &storage, std::min<size_t>(room, size)));
  return target.write(size_pointer, &size, sizeof size);
}

}  // namespace execgate
