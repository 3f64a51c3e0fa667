#include "launcher/relay/relay_process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "launcher/base/io.hpp"
#include "launcher/kernel/lineage.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/relay/protocol/packets.hpp"

extern "C" const char relay_image_start[], relay_image_end[];

namespace execgate {
namespace {

Result<Fd> sealed_relay_image() {
  constexpr unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
  constexpr unsigned executable = 0x10;  // MFD_EXEC, from Linux 6.3 on
  int made = ::memfd_create("execgate-relay", flags | executable);
  if (made < 0 && errno == EINVAL) made = ::memfd_create("execgate-relay", flags);
  Fd image = TRY(owned(made, "an executable memfd (see vm.memfd_noexec)"));
  TRY(write_all(image.get(), {relay_image_start, relay_image_end}));
  TRY(checked(::fcntl(image.get(), F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE),
              "seal"));
  return image;
}

// In a session of its own, with every signal blocked, so that the terminal's signals pass it by.
Result<pid_t> spawn_relay(int image, mode_t mode, int socket) {
  TRY(checked(::fchmod(image, mode), "fchmod"));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_addchdir_np(&actions, "/");
  posix_spawnattr_t attributes;
  sigset_t all;
  ::sigfillset(&all);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  std::string name = "execgate-relay";
  char* const argv[] = {name.data(), nullptr};
  pid_t process = 0;
  const int error = ::posix_spawn(&process, fd_link(image).c_str(), &actions, &attributes, argv, &argv[1]);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return system_failure("exec", error);
  return process;
}

}  // namespace

// Until it has been waited for, its id is no other process's.
void end_child(pid_t child) {
  if (child > 0 && ::waitpid(child, nullptr, WNOHANG) == 0 && ::kill(child, SIGKILL) == 0)
    ::waitpid(child, nullptr, 0);
}

Result<> RelayProcess::start() {
  const Fd image = TRY(sealed_relay_image());
  auto [ours, theirs] = TRY(open_socket_pair(SOCK_SEQPACKET));
  TRY(checked(::fcntl(ours.get(), F_SETFL, O_NONBLOCK), "fcntl"));
  // A program that its user cannot read is not dumpable from its first instruction on. Neither gVisor nor an
  // outer run starts such a one.
  const bool is_nested = Lineages::is_in_any_run(::getpid());
  auto process = spawn_relay(image.get(), is_nested ? S_IRUSR | S_IXUSR : S_IXUSR, theirs.get());
  if (!process && process.error().code == EACCES)
    process = spawn_relay(image.get(), S_IRUSR | S_IXUSR, theirs.get());
  process_ = TRY(std::move(process));
  socket_ = std::move(ours);
  reading_ = loop_.watch_directly(socket_.get(), [this](uint32_t) { receive(); });
  return {};
}

Result<> RelayProcess::send(const relay::Order& order, Fd first, Fd second) {
  if (has_ended_) return fail("the relay has ended");
  std::string bytes = relay::encode(order);
  if (bytes.size() > relay::max_message_size) return fail("a message for the relay is too long");
  if (const auto started = socket_ ? Result<>{} : start(); !started) {
    return fail("cannot start the relay: {}", started.error().message);
  }
  queue_.push_back({std::move(bytes), std::move(first), std::move(second)});
  if (!writing_) flush();
  return {};
}

void RelayProcess::flush() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const Queued& next = queue_.front();
    const std::array attached{next.first.get(), next.second.get()};
    if (send_with_descriptors(socket_.get(), next.bytes,
                              std::span(attached).first(next.second  ? 2
                                                        : next.first ? 1
                                                                     : 0)))
      continue;
    if (errno == EAGAIN && !writing_) {
      writing_ = loop_.watch(socket_.get(), EPOLLOUT, [this](uint32_t) { flush(); }).value_or(Subscription());
    } else if (errno == ETOOMANYREFS) {
      writing_ = loop_.after(std::chrono::milliseconds(5), [this] {
        writing_ = {};
        flush();
      });
    } else if (errno != EAGAIN) {
      writing_ = {};
    }
    // receive() then finds the end.
    if (!writing_) ::shutdown(socket_.get(), SHUT_RDWR);
    return;
  }
  writing_ = {};
}

void RelayProcess::receive() {
  const auto packet = relay::receive_packet(socket_.get());
  if (!packet && packet.error().code == EAGAIN) return;
  if (const auto report = packet ? relay::decode_report(packet->bytes) : std::nullopt)
    return handlers_.on_report(*report);
  disconnect();
  handlers_.on_end();
}

void RelayProcess::serve_once(std::chrono::milliseconds patience) {
  if (!socket_) return;
  pollfd entry{socket_.get(), static_cast<short>(queue_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
  if (::poll(&entry, 1, static_cast<int>(patience.count())) <= 0) return;
  flush();
  receive();
}

void RelayProcess::disconnect() {
  has_ended_ = true;
  reading_ = {};
  writing_ = {};
  queue_.clear();
  socket_.reset();
}

void RelayProcess::stop() {
  disconnect();
  end_child(std::exchange(process_, 0));
}

}  // namespace execgate
