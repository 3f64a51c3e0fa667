#pragma once

#include <functional>
#include <span>

#include "engine/wire/address.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

// A socket of this network namespace, as the kernel lists it.
struct ListedSocket {
  ino_t inode = 0;
  uint64_t cookie = 0;  // never reused, unlike an inode number
  int state = 0;        // TCP_LISTEN and its like, for Unix sockets too
  int type = 0;
  // TCP.
  Address address{};
  bool v6_only = false;
  // Unix.
  std::string name{};
  dev_t file_device = 0;
  uint32_t file_inode = 0;
};

// Asks the kernel through sock_diag. `states` has bit N set for state N.
class SocketDiag {
 public:
  static constexpr uint32_t any_state = UINT32_MAX;

  // `port` narrows a list of listeners.
  Result<std::vector<ListedSocket>> tcp_sockets(int family, uint32_t states, uint16_t port = 0);
  Result<std::vector<ListedSocket>> unix_sockets(uint32_t states);

 private:
  template <typename Request>
  Result<std::vector<ListedSocket>> dump(const Request& request, ListedSocket (*parse)(std::string_view));

  Fd netlink_;
};

}  // namespace execgate
