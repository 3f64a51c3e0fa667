#include "launcher/gates/socket/private/peer_credentials.hpp"

#include <sched.h>
#include <sys/wait.h>

#include <csignal>

#include "launcher/kernel/interrupt_timer.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

struct ChildConnect {
  int socket;
  const SocketAddress& address;
  int error = EAGAIN;
};

// It shares the supervisor's memory while that waits. Should the sandbox make the socket block, the alarm
// kills it.
__attribute__((no_sanitize("address", "thread"))) int connect_in_child(void* argument) {
  auto& job = *static_cast<ChildConnect*>(argument);
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  std::ignore = signal(SIGALRM, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &alarm, nullptr);
  ualarm(InterruptTimer::period.count(), 0);
  job.error = connect(job.socket, job.address.get(), job.address.size) == 0 ? 0 : errno;
  return 0;
}

}  // namespace

Result<int> PeerCredentials::connect_for(const Target& client, int socket, const SocketAddress& address) {
  constexpr size_t max_clients = 1 << 16;
  const pid_t inner = TRY(read_process_status(client.process())).inner_thread;
  ChildConnect job{socket, address};
  alignas(16) std::array<char, 32 << 10> stack;
  const auto acting = TRY(client.act_as());
  const NonBlocking briefly(socket);
  const pid_t child =
      clone(connect_in_child, stack.end(), CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, &job);
  if (child < 0) return fail("cannot start a process for it: {}", std::strerror(errno));
  waitpid(child, nullptr, __WCLONE);
  // The alarm may have come just after the connect.
  if (job.error == EAGAIN && socket_option<ucred>(socket, SOL_SOCKET, SO_PEERCRED).value_or(ucred{}).pid != 0)
    job.error = 0;
  if (job.error != 0) return job.error;
  if (clients_.insert_or_assign(child, inner).second) oldest_first_.push_back(child);
  if (oldest_first_.size() > max_clients) {
    clients_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  return 0;
}

std::optional<ucred> PeerCredentials::of_peer(int socket) const {
  auto peer = socket_option<ucred>(socket, SOL_SOCKET, SO_PEERCRED);
  const auto client = peer ? clients_.find(peer->pid) : clients_.end();
  // A process of the sandbox may have come by the child's pid since.
  if (client == clients_.end() || lineages_.is_inside(peer->pid)) return std::nullopt;
  peer->pid = client->second;
  return peer;
}

}  // namespace execgate
