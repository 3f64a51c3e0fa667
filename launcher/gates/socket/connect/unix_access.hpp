#pragma once

#include "launcher/gates/socket/host_arbiter.hpp"
#include "launcher/gates/socket/sockets/local_host.hpp"
#include "launcher/kernel/socket_address.hpp"

namespace execgate {

// A Unix socket that the sandbox may reach.
struct UnixPeer {
  Fd file;  // pins a path's socket, so that no swap can redirect `address`
  SocketAddress address;
  ListedSockets own{};  // where it is the sandbox's
};

// Decides which Unix sockets the sandbox reaches: its own, and those of allowSockets.
class UnixAccess {
 public:
  struct Rules {
    std::vector<Entry> allowed;
    std::function<bool(const std::string&)> agent_may_write;
  };

  UnixAccess(HostArbiter& hosts, LocalHost& local, Rules rules)
      : hosts_(hosts), local_(local), rules_(std::move(rules)) {}
  virtual ~UnixAccess() = default;

  // Nothing where the call has been answered, with a refusal or with the kernel's own error.
  Result<std::optional<UnixPeer>> admit(const WaitingCallPtr& call, const SocketAddress& address, int type);

  // The ruling on a socket of an outside process, by its real path or its abstract name with a leading @.
  static Ruling judge(const Rules& rules, const std::string& place, const struct stat& status);

 private:
  virtual Result<ListedSockets> sockets_at(std::string_view name, int file, int type);

  HostArbiter& hosts_;
  LocalHost& local_;
  Rules rules_;
};

}  // namespace execgate
