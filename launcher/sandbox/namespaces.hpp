#pragma once

#include <map>
#include <memory>

#include "launcher/kernel/view.hpp"
#include "launcher/sandbox/init.hpp"

namespace execgate {

// The private view's user, mount, pid, IPC and network namespaces, through their init. The supervisor stays
// outside, and has every capability over them as their owner. They end with this object.
class Namespaces {
 public:
  // An error where this host does not allow them. The caller must have one thread, and SIGCHLD blocked.
  // `all_ids` gives the sandbox every user of the supervisor's own namespace.
  static Result<std::unique_ptr<Namespaces>> create(bool all_ids = ::geteuid() == 0);

  // The init makes the mounts while the caller goes on.
  Result<> start_mounting(std::span<const Mount> mounts) const;
  // Waits for them, unless it has already.
  Result<> finish_mounting();
  // While the sandbox runs.
  Result<> mount_more(std::span<const Mount> mounts) const;
  // After finish_mounting().
  const View& view() const { return view_; }
  // A socket in the sandbox's network namespace, made with every capability there.
  Result<Fd> open_socket(int family, int type, int protocol = 0);

  // For the supervisor's child, whose own children are then inside. No allocation; false with errno set.
  bool join() const noexcept;

  pid_t init() const { return init_; }
  // Sends TERM to all inside. The descriptor becomes readable once they are gone.
  int end_processes();
  // The same with KILL.
  int kill_processes();

 private:
  Namespaces() = default;
  Result<> map_ids(bool all_ids) const;

  pid_t init_ = 0;
  Fd init_handle_;
  Fd steps_;
  Fd sockets_;
  View view_;
  std::map<std::array<int, 3>, std::vector<Fd>> spare_sockets_;
};

}  // namespace execgate
