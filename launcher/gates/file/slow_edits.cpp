#include "launcher/gates/file/slow_edits.hpp"

#include <linux/magic.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/statfs.h>

#include <algorithm>
#include <thread>

#include "launcher/kernel/socket_io.hpp"

namespace execgate {

bool SlowEdits::wants(int file, dev_t device) {
  constexpr size_t max_threads = 64;
  constexpr uint32_t served[] = {FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC,
                                 SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC, V9FS_MAGIC};
  // Once for each, since this question goes to the server too.
  const auto [known, is_new] = is_slow_.try_emplace(device, false);
  if (struct statfs system{}; is_new && ::fstatfs(file, &system) == 0)
    known->second = std::ranges::count(served, static_cast<uint32_t>(system.f_type)) > 0;
  return known->second && running_.size() < max_threads;
}

// The thread shares nothing but a socket, so it may outlast the run.
Result<> SlowEdits::start(const CallPtr& call, std::function<long()> system_call) {
  if (!call->is_waiting()) return system_failure("the caller", ESRCH);
  auto [ours, theirs] = TRY(open_socket_pair(SOCK_SEQPACKET));
  const auto entry = running_.insert(running_.end(), {std::move(ours), {}});
  auto watch = loop_.watch(entry->outcome.get(), EPOLLIN, [this, call, entry](uint32_t) {
    int code = EIO;
    std::ignore = ::read(entry->outcome.get(), &code, sizeof code);
    code == 0 ? call->succeed() : call->fail(code);
    running_.erase(entry);
  });
  if (!watch) {
    running_.erase(entry);
    return Failure(watch.error());
  }
  entry->watch = std::move(*watch);
  // A new thread has the ids of the one that starts it.
  const ActingAs acting = TRY(call->target().act_as());
  std::thread([system_call = std::move(system_call), outcome = std::move(theirs)] {
    const int code = system_call() >= 0 ? 0 : errno;
    ::send(outcome.get(), &code, sizeof code, MSG_NOSIGNAL);
  }).detach();
  return {};
}

}  // namespace execgate
