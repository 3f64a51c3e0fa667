#pragma once

#include <sys/socket.h>

#include "engine/wire/address.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

// The kernel's form of a socket's address.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  static Result<SocketAddress> read(const Target& target, uint64_t pointer, int size);
  static SocketAddress of(const Endpoint& endpoint, int family);
  static SocketAddress of(const Endpoint& endpoint) { return of(endpoint, family_of(endpoint.address)); }
  // A path, or an abstract name with its leading NUL.
  static SocketAddress of_unix(std::string_view name);
  // Empty where the socket has none. A TCP socket has a peer from its first SYN.
  static SocketAddress of_socket(int fd);
  static SocketAddress of_peer(int fd);
  static int family_of(const Address& address) { return address.is_v4() ? AF_INET : AF_INET6; }

  int family() const { return storage.ss_family; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  std::optional<Endpoint> endpoint() const;
  std::string_view unix_name() const;
  // As accept() does: cut to the room that the int at `size_pointer` gives, which then gets the full size.
  Result<> write(const Target& target, uint64_t pointer, uint64_t size_pointer) const;
};

}  // namespace execgate
