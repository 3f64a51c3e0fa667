#pragma once

#include <set>

#include "launcher/gates/gate_services.hpp"

namespace execgate {

// The supervisor's copy of a socket of the sandbox.
struct HeldSocket {
  HeldSocket(Fd copy, int family, int type) : fd(std::move(copy)), family(family), type(type) {}
  virtual ~HeldSocket() { close(); }
  void close();
  static Result<std::shared_ptr<HeldSocket>> open(const Target& owner, int family, int type, int flags);
  // A copy of one that the sandbox made itself, which only the private view allows.
  static Result<std::shared_ptr<HeldSocket>> take(const Target& owner, int fd);
  // The descriptor that occupies the socket's address.
  virtual int bound_fd() const { return fd.get(); }

  Fd fd;
  int family;
  int type;
  ino_t inode = 0;
  pid_t last_user = 0;
  bool bound = false;
  bool missed_once = false;
};

using HeldPtr = std::shared_ptr<HeldSocket>;

// A stock container lets nobody take a descriptor out of another process, so the supervisor keeps a copy of
// each socket until it connects or listens. Nothing says when the sandbox closes one, so they are swept.
class HeldSockets {
 public:
  explicit HeldSockets(const GateServices& services) : services_(services) {}

  Result<> hold(HeldPtr socket, pid_t user);
  void release(const HeldSocket& socket) { sockets_.erase(socket.inode); }
  // Null where the socket is not held.
  HeldPtr find(ino_t inode) const;
  // The inode behind a descriptor. An error has the code EBADF or ENOTSOCK.
  static Result<ino_t> inode_of(const Target& target, int fd);

  // The kernel may not have done the bind yet.
  void note_bound(HeldSocket& socket);
  // Lets go of the closed sockets that would keep a bind to this port, or for 0 to a Unix name, from working.
  void make_room(uint16_t port);

 private:
  std::set<ino_t> closed_among(std::set<ino_t> inodes);
  void sweep();
  void schedule_sweep(EventLoop::Clock::duration delay);

  GateServices services_;
  std::unordered_map<ino_t, HeldPtr> sockets_;
  // Bound ones, some of them released since: by port, with 0 for a Unix name; and those not yet looked at.
  std::set<std::pair<uint16_t, ino_t>> by_port_;
  std::set<ino_t> newly_bound_;
  size_t sweep_at_ = 0;
  Subscription next_sweep_;
  EventLoop::Clock::duration delay_{};
  EventLoop::Clock::duration last_sweep_took_{};
  size_t descriptors_seen_ = 0;  // in the sockets' users, at the last look
};

}  // namespace execgate
