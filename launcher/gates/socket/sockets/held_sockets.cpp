#include "launcher/gates/socket/sockets/held_sockets.hpp"

#include <sys/syscall.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/kernel/interrupt_timer.hpp"
#include "launcher/kernel/socket_address.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// Sweeps grow rarer and then stop, so that an idle sandbox wakes nobody.
constexpr EventLoop::Clock::duration first_sweep_delay = std::chrono::milliseconds(100);
constexpr EventLoop::Clock::duration last_sweep_delay = std::chrono::seconds(10);

}  // namespace

void HeldSocket::close() {
  if (!fd) return;
  const InterruptTimer timer;
  fd.reset();
}

Result<HeldPtr> HeldSocket::open(const Target& owner, int family, int type, int flags) {
  const auto acting = TRY(owner.act_as());
  return std::make_shared<HeldSocket>(TRY(open_socket(family, type, flags)), family, type);
}

Result<HeldPtr> HeldSocket::take(const Target& owner, int fd) {
  const ino_t inode = TRY(HeldSockets::inode_of(owner, fd));
  const auto access = TRY(owner.gain_access());
  // A thread has a pidfd only from Linux 6.9. Before, its process's descriptors must do, if they are the
  // same.
  constexpr int pidfd_thread = O_EXCL;
  Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, owner.thread(), pidfd_thread)));
  if (!handle) handle = TRY(owned(::syscall(SYS_pidfd_open, owner.process(), 0), "pidfd_open"));
  Fd copy = TRY(owned(::syscall(SYS_pidfd_getfd, handle.get(), fd, 0), "cannot take the caller's socket"));
  const auto family = socket_option<int>(copy.get(), SOL_SOCKET, SO_DOMAIN);
  const auto type = socket_option<int>(copy.get(), SOL_SOCKET, SO_TYPE);
  auto socket = std::make_shared<HeldSocket>(std::move(copy), family.value_or(0), type.value_or(0));
  socket->inode = TRY(status_of(socket->fd.get())).st_ino;
  if (!family || socket->inode != inode) return system_failure("socket", EBADF);
  return socket;
}

Result<> HeldSockets::hold(HeldPtr socket, pid_t user) {
  // A closed socket stays for two sweeps, with up to three descriptors. Long sweeps come less often.
  const size_t sockets_between_sweeps =
      std::min(std::max<size_t>(64, descriptors_seen_ / 8), max_descriptors() / 64);
  if (sockets_.size() >= sweep_at_ + sockets_between_sweeps) sweep();
  const ino_t inode = socket->inode = TRY(status_of(socket->fd.get())).st_ino;
  socket->last_user = user;
  if (socket->bound) note_bound(*socket);
  sockets_[inode] = std::move(socket);
  if (!next_sweep_ || delay_ > 2 * first_sweep_delay) schedule_sweep(first_sweep_delay);
  return {};
}

HeldPtr HeldSockets::find(ino_t inode) const {
  const auto found = sockets_.find(inode);
  return found == sockets_.end() ? nullptr : found->second;
}

Result<ino_t> HeldSockets::inode_of(const Target& target, int fd) {
  if (fd < 0) return system_failure("socket", EBADF);
  const auto status = TRY(target.stat_descriptor(fd));
  if (!S_ISSOCK(status.st_mode)) return system_failure("socket", ENOTSOCK);
  return status.st_ino;
}

std::set<ino_t> HeldSockets::closed_among(std::set<ino_t> inodes) {
  const TargetContext context = services_.listener.context();
  std::set<pid_t> users;
  for (const ino_t inode : inodes) users.insert(sockets_.at(inode)->last_user);
  descriptors_seen_ = 0;
  for (const pid_t user : users) descriptors_seen_ += cross_off_open_sockets(Target(user, context), inodes);
  if (inodes.empty()) return inodes;
  for (const pid_t process : all_processes()) {
    if (services_.lineages.is_inside(process)) cross_off_open_sockets(Target(process, context), inodes);
  }
  return inodes;
}

// One look can miss a socket that is on its way to another process, so it takes two.
void HeldSockets::sweep() {
  const auto start = EventLoop::Clock::now();
  std::set<ino_t> inodes;
  for (const auto& [inode, socket] : sockets_) inodes.insert(inode);
  const auto closed = closed_among(std::move(inodes));
  sweep_at_ = 2 * (sockets_.size() - closed.size());
  std::erase_if(sockets_, [&](const auto& entry) {
    const bool missed = closed.contains(entry.first);
    return std::exchange(entry.second->missed_once, missed) && missed;
  });
  std::erase_if(by_port_, [&](const auto& entry) { return !sockets_.contains(entry.second); });
  std::erase_if(newly_bound_, [&](ino_t inode) { return !sockets_.contains(inode); });
  sweep_at_ = std::max(sweep_at_, sockets_.size());
  last_sweep_took_ = EventLoop::Clock::now() - start;
}

void HeldSockets::schedule_sweep(EventLoop::Clock::duration delay) {
  delay_ = delay;
  // Among many thousand descriptors a sweep is slow, and must still take only a small share of the time.
  next_sweep_ = services_.loop.after(std::max(delay, 20 * last_sweep_took_), [this] {
    sweep();
    if (sockets_.empty() || delay_ > last_sweep_delay) {
      next_sweep_ = {};
    } else {
      schedule_sweep(2 * delay_);
    }
  });
}

void HeldSockets::note_bound(HeldSocket& socket) {
  socket.bound = true;
  newly_bound_.insert(socket.inode);
}

void HeldSockets::make_room(uint16_t port) {
  std::erase_if(newly_bound_, [&](ino_t inode) {
    const HeldPtr socket = find(inode);
    if (!socket) return true;
    const auto endpoint = SocketAddress::of_socket(socket->bound_fd()).endpoint();
    if (endpoint && endpoint->port == 0) return false;
    by_port_.emplace(endpoint ? endpoint->port : 0, inode);
    return true;
  });
  std::set<ino_t> rivals;
  for (auto entry = by_port_.lower_bound({port, 0}); entry != by_port_.end() && entry->first == port;) {
    const bool is_held = sockets_.contains(entry->second);
    if (is_held) rivals.insert(entry->second);
    entry = is_held ? std::next(entry) : by_port_.erase(entry);
  }
  for (const ino_t inode : closed_among(closed_among(std::move(rivals)))) sockets_.erase(inode);
}

}  // namespace execgate
