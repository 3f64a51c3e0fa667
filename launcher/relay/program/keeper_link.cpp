#include "launcher/relay/program/keeper_link.hpp"

#include <sys/socket.h>

#include <boost/asio/post.hpp>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/relay/program/shared.hpp"

namespace execgate::relay {
namespace {

// The sandbox can provoke refusals, and a command may show the user a dialog each time.
constexpr int max_setbacks_a_minute = 10;

Outcome receive_outcome(int socket) {
  const auto message = receive_with_descriptors(socket, max_message_size);
  return (message ? decode_outcome(message->bytes) : std::nullopt)
      .value_or(Outcome{"the keeper did not answer"});
}

}  // namespace

void KeeperLink::use(Fd socket, Fd environment) {
  socket_ = std::move(socket);
  environment_ = std::move(environment);
}

Result<Fd> KeeperLink::begin(const Errand& errand) const {
  int ends[2];
  TRY(checked(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), "socketpair"));
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const std::array attached{theirs.get(), environment_.get()};
  const bool needs_environment = environment_ && std::holds_alternative<RunCommand>(errand);
  if (!send_with_descriptors(ours.get(), encode(errand)) ||
      !send_with_descriptors(socket_.get(), "!", std::span(attached).first(needs_environment ? 2 : 1)))
    return fail("the keeper has ended");
  return ours;
}

void KeeperLink::ask(const Errand& errand, OnOutcome on_outcome) {
  auto begun = begin(errand);
  if (!begun)
    return asio::post(*shared_.context, std::bind_front(on_outcome, Outcome{begun.error().message}, nullptr));
  const auto socket = std::make_shared<Descriptor>(shared_.watch(std::move(*begun)));
  socket->async_wait(Descriptor::wait_read,
                     [socket, on_outcome = std::move(on_outcome)](boost::system::error_code) {
                       on_outcome(receive_outcome(socket->native_handle()), socket);
                     });
}

void KeeperLink::fetch_login(const FetchLogin& errand, OnOutcome on_outcome) {
  ask(errand, [this, name = errand.name, on_outcome = std::move(on_outcome)](Outcome outcome,
                                                                             std::shared_ptr<void> lock) {
    if (unsaved_.contains(name)) outcome = {"", unsaved_[name]};
    if (!outcome.failure.empty())
      Supervisor::tell(Notice{"cannot read the agent's login: " + outcome.failure});
    on_outcome(outcome, std::move(lock));
  });
}

void KeeperLink::save_login(const SaveLogin& errand) {
  constexpr timeval patience{10, 0};
  const auto socket = begin(errand);
  if (socket) ::setsockopt(socket->get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const std::string failure = socket ? receive_outcome(socket->get()).failure : socket.error().message;
  unsaved_.erase(errand.name);
  if (failure.empty()) return;
  unsaved_[errand.name] = errand.tokens;
  Supervisor::tell(
      Notice{"cannot store the agent's login, so the change lasts only for this run: " + failure});
}

// Whether there is room for more.
bool KeeperLink::count_setback(Command& command, int more) {
  if (Clock::now() > command.counted_since + std::chrono::minutes(1)) {
    command.counted_since = Clock::now();
    command.setbacks = 0;
  }
  command.setbacks += more;
  return command.setbacks <= max_setbacks_a_minute;
}

bool KeeperLink::is_stale(const std::string& name) {
  return Clock::now() >= commands_[name].fresh_until;
}

void KeeperLink::note_refusal(const std::string& name, const std::string& value) {
  Command& command = commands_[name];
  if (value == command.value && !is_stale(name) && count_setback(command, 1)) command.fresh_until = {};
}

void KeeperLink::renew(const std::string& name, std::function<void(bool)> on_done) {
  Command& command = commands_[name];
  if (const auto waiters = command.waiters.lock()) return waiters->push_back(std::move(on_done));
  if (command.value.empty() && !count_setback(command, 0))
    return asio::post(*shared_.context, std::bind_front(std::move(on_done), false));
  const auto waiters = std::make_shared<Waiters>(1, std::move(on_done));
  command.waiters = waiters;
  ask(RunCommand{name}, [this, name, waiters](const Outcome& outcome, const std::shared_ptr<void>& /*lock*/) {
    Command& ran = commands_[name];
    const bool is_current = ran.waiters.lock() == waiters;
    if (is_current) {
      ran.waiters.reset();
      ran.value = outcome.tokens.access;
      ran.fresh_until = Clock::now() + std::chrono::seconds(outcome.fresh_seconds);
      shared_.set_secret(name, Credential::Source::command, ran.value);
    }
    if (!outcome.failure.empty()) {
      count_setback(ran, 1);
      Supervisor::tell(Notice{fmt::format("the command for {} failed: {}", name, outcome.failure)});
    }
    for (const auto& waiter : *waiters) waiter(is_current && outcome.failure.empty());
  });
}

}  // namespace execgate::relay
