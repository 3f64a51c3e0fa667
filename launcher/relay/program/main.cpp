// The relay: a program of its own, which travels inside execgate. It holds the secrets and the authority's
// key, and reads what the network says. Its standard input is its socket to the supervisor.
#include <sys/prctl.h>

#include "launcher/base/io.hpp"
#include "launcher/relay/program/confinement.hpp"
#include "launcher/relay/program/dns_client.hpp"
#include "launcher/relay/program/proxy_tunnel.hpp"
#include "launcher/relay/program/relayed_connection.hpp"
#include "launcher/relay/protocol/packets.hpp"

namespace execgate::relay {
namespace {

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

class Orders {
 public:
  explicit Orders(Shared& shared)
      : shared_(shared),
        dns_(shared),
        socket_(*shared.context, ::dup(Supervisor::socket)),
        timer_(*shared.context) {}

  void await_next() {
    socket_.async_wait(Descriptor::wait_read, [this](boost::system::error_code error) {
      if (error) return;
      await_next();
      while (receive()) continue;
    });
  }

 private:
  // An order that fails is dropped with its sockets, and so fails closed.
  bool receive() try {
    auto packet = receive_packet(Supervisor::socket);
    if (!packet && packet.error().code == EAGAIN) return false;
    // Without the supervisor there are no verdicts. Ending resets the connections.
    if (!packet && packet.error().code != EMFILE) ::_exit(1);
    PassedMessage message = or_throw(std::move(packet));
    attached_ = std::move(message.descriptors);
    std::visit([this](const auto& order) { obey(order); }, decode_order(message.bytes).value());
    attached_.clear();
    return true;
  } catch (const std::exception& error) {
    attached_.clear();
    Supervisor::tell(Notice{fmt::format("the relay failed at a task: {}", error.what())});
    return true;
  }

  void obey(const MakeAuthority& /*order*/) {
    shared_.authority = or_throw(Authority::create());
    Supervisor::tell(Certificate{shared_.authority->certificate()});
  }
  void obey(const Trust& order) {
    if (shared_.authority)
      shared_.authority->trust(or_throw(read_all(attached_.at(0).get(), SIZE_MAX / 2)), order.only_for);
  }
  void obey(const UseKeeper& /*order*/) {
    attached_.resize(2);
    shared_.keeper.use(std::move(attached_[0]), std::move(attached_[1]));
  }
  void obey(const AddCredential& order) { shared_.credentials.push_back(order.credential); }
  void obey(const SetSecret& order) {
    shared_.set_secret(order.name, order.source, order.value);
    shared_.keeper.forget_command(order.name);
  }
  void obey(const ProxyLogins& order) { shared_.proxy_logins = order; }
  void obey(const NameServers& order) { dns_.use(order); }
  void obey(const Query& order) { dns_.query(order); }
  void obey(const OpenTunnel& order) {
    tunnels_[order.job] = open_tunnel(shared_, order, std::move(attached_.at(0)));
  }
  void obey(const Cancel& order) {
    const auto tunnel = tunnels_.extract(order.job);
    if (const auto socket = tunnel ? tunnel.mapped().lock() : nullptr) socket->close();
    Job::cancel(order.job);
  }
  void obey(const Carry& order) {
    Job job(order.job);
    carry_connection(shared_, std::move(job), order, std::move(attached_.at(0)), std::move(attached_.at(1)));
  }
  void obey(const Verdict& order) {
    shared_.supervisor.take(order, attached_.empty() ? Fd() : std::move(attached_[0]));
  }
  void obey(const Finish& order) {
    shared_.finishing = true;
    shared_.stop_if_finished();
    if (std::exchange(shared_.made_progress, false)) Supervisor::tell(Progress{});
    timer_.expires_after(std::chrono::milliseconds(200));
    timer_.async_wait([this, order](boost::system::error_code error) {
      if (!error) obey(order);
    });
  }

  Shared& shared_;
  DnsClient dns_;
  Descriptor socket_;
  asio::steady_timer timer_;
  std::vector<Fd> attached_;  // to the order at hand
  std::map<uint64_t, std::weak_ptr<Descriptor>> tunnels_;
};

void serve(Shared& shared) {
  Orders orders(shared);
  or_throw(confine_self());
  orders.await_next();
  while (!shared.context->stopped()) {
    try {
      shared.context->run_one();
      if (!Job::any_has_closed()) continue;
      // One message for all that close about now spares the supervisor a wake-up for each.
      shared.context->run_for(std::chrono::milliseconds(5));
      Job::report_closed();
    } catch (const std::exception& error) {
      Supervisor::tell(Notice{fmt::format("the relay dropped a connection: {}", error.what())});
    }
  }
}

}  // namespace
}  // namespace execgate::relay

int main() try {
  using namespace execgate::relay;
  ::prctl(PR_SET_NAME, "execgate-relay");
  ::closefrom(STDERR_FILENO + 1);
  if (!is_sanitized) ::dup2(STDOUT_FILENO, STDERR_FILENO);
  Shared shared;
  serve(shared);
  // The connections' ends may have something to report.
  shared.finishing = false;
  shared.supervisor.withdraw_all();
  shared.context.reset();
  Job::report_closed();
  ::shutdown(Supervisor::socket, SHUT_WR);
  ::_exit(0);
} catch (const std::exception& error) {
  execgate::relay::Supervisor::tell(
      execgate::relay::Notice{fmt::format("the relay cannot start: {}", error.what())});
  return 1;
}
