#pragma once

#include <functional>
#include <span>

#include "engine/wire/address.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

constexpr int sock_diag_protocol = 4;

// A socket as the kernel lists it.
struct ListedSocket {
  ino_t inode = 0;
  uint64_t cookie = 0;  // never reused, unlike an inode number
  int state = 0;        // TCP_LISTEN and its like, for Unix sockets too
  int type = 0;
  // TCP.
  Address address{};
  bool v6_only = false;
  bool is_on_loopback = false;  // bound to that interface
  // Unix.
  std::string name{};
  dev_t file_device = 0;
  uint32_t file_inode = 0;

  // Of a listener, for an address of this host.
  bool could_answer(const Address& wanted) const {
    if (!address.is_unspecified()) return address == wanted;
    return wanted.is_v4() ? !v6_only : !address.is_v4();
  }
};

// Asks the kernel through sock_diag. `states` has bit N set for state N.
class SocketDiag {
 public:
  static constexpr uint32_t any_state = UINT32_MAX;

  // For another network namespace than the supervisor's, `open` makes the netlink socket.
  explicit SocketDiag(std::function<Result<Fd>()> open = nullptr) : open_(std::move(open)) {}

  // `port` narrows a list of listeners.
  Result<std::vector<ListedSocket>> tcp_sockets(int family, uint32_t states, uint16_t port = 0);
  Result<std::vector<ListedSocket>> udp_sockets(int family, uint16_t port);
  Result<std::vector<ListedSocket>> unix_sockets(uint32_t states);

 private:
  template <typename Request>
  Result<std::vector<ListedSocket>> dump(const Request& request, ListedSocket (*parse)(std::string_view));

  std::function<Result<Fd>()> open_;
  Fd netlink_;
};

}  // namespace execgate
