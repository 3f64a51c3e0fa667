#pragma once

#include "launcher/gates/socket/host_arbiter.hpp"
#include "launcher/gates/socket/sockets/local_host.hpp"
#include "launcher/kernel/socket_address.hpp"

namespace execgate {

// A Unix socket that the sandbox may reach.
struct UnixPeer {
  Fd file;  // pins a path's socket, so that no swap can redirect `address`
  SocketAddress address;
  struct stat status{};
  ListedSockets own{};  // where it is the sandbox's
};

// Decides which Unix sockets the sandbox reaches: its own, and those of allowSockets.
class UnixAccess {
 public:
  struct Rules {
    std::function<const Policy&()> policy;
    std::function<bool(const std::string&)> agent_may_write;
  };

  UnixAccess(HostArbiter& hosts, LocalHost& local, Rules rules)
      : hosts_(hosts), local_(local), rules_(std::move(rules)) {}
  virtual ~UnixAccess() = default;

  // Nothing where the call has been answered, with a refusal or with the kernel's own error.
  Result<std::optional<UnixPeer>> admit(const WaitingCallPtr& call, const SocketAddress& address, int type);

  // The ruling on a socket of an outside process, by its real path or its abstract name with a leading @.
  static Ruling judge(const Rules& rules, const std::string& place, const struct stat& status);

 protected:
  // The sockets that have an abstract name, or a file where `file` is one. `viewer` sees that file's mount.
  static Result<ListedSockets> list_at(SocketDiag& diag, std::string_view name, int file, int type,
                                       pid_t viewer);

  HostArbiter& hosts_;
  LocalHost& local_;
  Rules rules_;

 private:
  // `file` is empty for an abstract name. Where no socket is there, the error is the kernel's.
  Result<UnixPeer> find_peer(Result<Fd> file, const SocketAddress& address, int type);
  virtual Result<ListedSockets> sockets_at(std::string_view name, int file, int type);
  virtual Result<ListedSockets> own_sockets_at(std::string_view name, int file, int type);
  // Where the sandbox has a view of its own: the host's file at a path that leads to no socket in the view.
  virtual Result<Fd> open_on_host(const Target& /*target*/, std::string_view /*path*/) {
    return system_failure("socket", ENOENT);
  }
  virtual bool is_private_folder(std::string_view /*place*/) const { return false; }
};

}  // namespace execgate
