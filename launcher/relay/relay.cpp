#include "launcher/relay/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <csignal>
#include <thread>

#include "launcher/base/io.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/relay/program/relayed_connection.hpp"

namespace execgate {
namespace {

namespace asio = boost::asio;

// The client's own options reach only as far as the relay.
Result<> tune_relayed_socket(int fd) {
  constexpr int idle_seconds = 60;
  TRY(set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1));
  TRY(set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds));
  return set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool is_told_to_end() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                             [&](int signal) { return sigismember(&pending, signal) == 1; });
}

// The kernel would deliver what a program sent before its end. The relay does so while the hosts take any.
bool await_sending(RelayCommons& commons) {
  constexpr std::chrono::milliseconds pause(100);
  constexpr int most_idle_pauses = 100;
  std::unique_lock lock(commons.mutex);
  for (int idle = 0; idle < most_idle_pauses; idle = commons.made_progress.exchange(false) ? 0 : idle + 1) {
    if (commons.sending_ended.wait_for(lock, pause, [&] { return commons.still_sending == 0; })) return true;
    if (is_told_to_end()) break;
  }
  return false;
}

}  // namespace

struct NetworkRelay::Thread {
  explicit Thread(Credentials& credentials) : commons{credentials} {}

  RelayCommons commons;
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  // Asio opens its descriptors on first use, and throws where it cannot.
  asio::posix::stream_descriptor opens_reactor{context};
  std::thread thread{[this] { context.run(); }};
};

NetworkRelay::NetworkRelay(Credentials& credentials) : credentials_(credentials) {}

NetworkRelay::~NetworkRelay() {
  if (!thread_) return;
  if (!await_sending(thread_->commons))
    report("a connection was reset before all that was sent on it had gone out");
  thread_->context.stop();
  thread_->thread.join();
}

Result<> NetworkRelay::carry(RelayJob job) {
  for (const Fd* side : {&job.client, &job.upstream}) TRY(tune_relayed_socket(side->get()));
  try {
    if (!thread_) thread_ = std::make_unique<Thread>(credentials_);
  } catch (const std::exception& error) {
    return fail("cannot start the relay: {}", error.what());
  }
  {
    const std::lock_guard lock(thread_->commons.mutex);
    ++thread_->commons.still_sending;
  }
  asio::post(thread_->context, [thread = thread_.get(), job = std::move(job)]() mutable {
    start_relayed_connection(thread->context, thread->commons, std::move(job));
  });
  return {};
}

}  // namespace execgate
