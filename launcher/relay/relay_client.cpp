#include "launcher/relay/relay_client.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>

#include <csignal>

#include "launcher/base/io.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

using namespace std::chrono_literals;

// The client's own options reach only as far as the relay. Should the relay die, both sides see a reset.
Result<> tune_relayed_socket(int fd) {
  constexpr int idle_seconds = 60;
  constexpr linger reset{1, 0};
  TRY(checked(::setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "setsockopt"));
  if (!set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1)) return {};  // a Unix socket
  TRY(set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds));
  return set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool is_told_to_end() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                             [&](int signal) { return sigismember(&pending, signal) == 1; });
}

}  // namespace

RelayClient::RelayClient(EventLoop& loop)
    : loop_(loop),
      process_(loop, {[this](const relay::Report& report) {
                        std::visit([this](const auto& body) { this->take(body); }, report);
                      },
                      [this] { take_end(); }}),
      resolver_(process_) {}

Result<> RelayClient::order_authority() {
  if (certificate_) return {};
  certificate_.emplace();
  return process_.send(relay::MakeAuthority{});
}

Result<> RelayClient::add_credentials(std::vector<Credential> credentials) {
  for (Credential& credential : credentials) {
    TRY(order_authority());
    TRY(process_.send(relay::AddCredential{credential}));
    ::explicit_bzero(credential.secret.data(), credential.secret.size());
    credential.secret.clear();
    credentials_.push_back(credential);
  }
  return {};
}

Result<std::string> RelayClient::await_certificate() {
  const auto deadline = EventLoop::Clock::now() + 60s;
  while (certificate_ && certificate_->empty()) {
    if (!process_.is_running() || is_told_to_end() || EventLoop::Clock::now() > deadline)
      return fail("the relay did not start");
    process_.serve_once(100ms);
  }
  return certificate_.value_or("");
}

Result<> RelayClient::trust(std::string_view certificates, std::vector<HostRule> only_for) {
  Fd file = TRY(owned(::memfd_create("certificates", MFD_CLOEXEC), "memfd_create"));
  TRY(write_all(file.get(), certificates));
  TRY(checked(::lseek(file.get(), 0, SEEK_SET), "lseek"));
  return process_.send(relay::Trust{std::move(only_for)}, std::move(file));
}

relay::Inspection RelayClient::inspection_of(const Destination& destination) const {
  relay::Inspection inspection;
  for (const Credential& credential : credentials_) {
    inspection.has_secret |= credential.covers(destination);
    inspection.exclusive |= any_covers(credential.exclusive_at, destination);
  }
  return inspection;
}

relay::Inspection RelayClient::inspect(RelayJob& job, const Destination& destination) const {
  constexpr size_t max_remembered = 16;
  relay::Inspection inspection = inspection_of(destination);
  inspection.has_rules = job.has_rules && job.has_rules(destination);
  inspection.has_reports = !inspection.has_rules && job.has_reports && job.has_reports(destination);
  if (!inspection.has_rules && job.unjudged.size() < max_remembered) job.unjudged.push_back(destination);
  return inspection;
}

void RelayClient::reset_unjudged() {
  for (const auto& [number, job] : jobs_) {
    if (job.has_rules && std::ranges::any_of(job.unjudged, job.has_rules))
      std::ignore = process_.send(relay::Cancel{number});
  }
}

bool RelayClient::covers(const Destination& destination) const {
  const relay::Inspection inspection = inspection_of(destination);
  return inspection.has_secret || inspection.is_required();
}

bool RelayClient::must_see_names() const {
  return std::ranges::any_of(credentials_,
                             [](const Credential& credential) { return !credential.exclusive_at.empty(); });
}

Result<> RelayClient::carry(RelayJob job) {
  // The relay has the same limit as this process, and needs some for itself.
  const size_t limit = max_descriptors();
  if (2 * (jobs_.size() + 1) + tunnels_.size() + std::min<size_t>(64, limit / 4) > limit) {
    return system_failure("execgate's own limit (ulimit -n)", EMFILE);
  }
  for (const Fd* side : {&job.client, &job.upstream}) TRY(tune_relayed_socket(side->get()));
  const bool checks_hosts = job.check_host != nullptr;
  const relay::Inspection inspection = inspect(job, job.destination);
  const relay::Carry order{process_.new_job(), job.destination,
                           checks_hosts,       job.needs_name,
                           job.to_plain_proxy, checks_hosts ? inspection : relay::Inspection{}};
  TRY(process_.send(order, std::move(job.client), std::move(job.upstream)));
  jobs_.emplace(order.job, std::move(job));
  return {};
}

Subscription RelayClient::open_tunnel(Fd socket, const Destination& destination,
                                      std::function<void(Result<Fd>)> on_open) {
  const uint64_t job = process_.new_job();
  auto copy = owned(::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0), "execgate's own limit (ulimit -n)");
  if (const auto sent =
          copy ? process_.send(relay::OpenTunnel{job, destination}, std::move(*copy)) : Failure(copy.error());
      !sent) {
    on_open(Failure(sent.error()));
    return {};
  }
  tunnels_[job] = {std::move(socket), std::move(on_open),
                   loop_.after(2min, [this, job] { take(relay::TunnelOpened{job, "did not answer"}); })};
  return Subscription([this, job] {
    tunnels_.extract(job);
    std::ignore = process_.send(relay::Cancel{job});
  });
}

void RelayClient::take(const relay::TunnelOpened& report) {
  const auto found = tunnels_.extract(report.job);
  if (!found || finishing_) return;
  Tunnel& tunnel = found.mapped();
  if (report.failure.empty()) return tunnel.on_open(std::move(tunnel.socket));
  tunnel.on_open(fail("the company proxy {}", printable(report.failure)));
}

void RelayClient::take(const relay::DnsReply& report) {
  if (!finishing_) resolver_.take(report);
}

void RelayClient::take(const relay::AskHost& report) {
  const auto job = jobs_.find(report.job);
  if (job == jobs_.end() || !job->second.check_host) return answer({report.job, "denied"});
  if (const auto passed = job->second.check_host(report.host); !passed)
    return take(relay::Refused{report.job, passed.error().message});
  Destination named = Destination::parse(report.host).value_or(job->second.destination);
  // The port in a Host header need not be the one that the server listens at.
  if (named.port == 0 || !inspect(job->second, named).is_required())
    named.port = job->second.destination.port;
  answer({report.job, "", inspect(job->second, named)});
}

void RelayClient::take(const relay::AskRequest& report) {
  const auto job = jobs_.find(report.job);
  if (job == jobs_.end() || !job->second.judge_request) return answer({report.job, "denied"});
  job->second.under_way = job->second.judge_request(
      report, [this, number = report.job](const std::string& refusal) { answer({number, refusal}); });
}

void RelayClient::take(const relay::Unseen& report) {
  if (const auto job = jobs_.find(report.job); job != jobs_.end() && job->second.judge_request)
    job->second.judge_request({report.job, report.host, "*", "/**", report.cause}, [](const std::string&) {});
}

void RelayClient::take(const relay::Redial& report) {
  const auto job = jobs_.find(report.job);
  if (job == jobs_.end() || !job->second.redial || finishing_)
    return answer({report.job, "the run has ended"});
  job->second.under_way = job->second.redial([this, number = report.job](Result<Fd> upstream) {
    const auto tuned = upstream ? tune_relayed_socket(upstream->get()) : Failure(upstream.error());
    if (!tuned) return answer({number, tuned.error().message});
    std::ignore = process_.send(relay::Verdict{number}, std::move(*upstream));
  });
}

void RelayClient::take(const relay::Refused& report) {
  const auto job = jobs_.find(report.job);
  const bool is_known = job != jobs_.end() && job->second.on_refused;
  answer({report.job, is_known ? job->second.on_refused(report.cause) : "denied"});
}

void RelayClient::take(const relay::Notice& notice) {
  report(printable(notice.text));
}

void RelayClient::take_end() {
  jobs_.clear();
  if (finishing_) return;
  process_.stop();
  report("the relay has died, so nothing that needs it can connect for the rest of this run");
  resolver_.fail_all();
  while (!tunnels_.empty()) take(relay::TunnelOpened{tunnels_.begin()->first, "cannot be asked"});
}

// The kernel would deliver what a program sent before its end. The relay does so while the hosts take any.
void RelayClient::finish() {
  finishing_ = true;
  resolver_.abandon_all();
  last_progress_ = EventLoop::Clock::now();
  const auto first_look = last_progress_ + 100ms;
  if (process_.is_running()) std::ignore = process_.send(relay::Finish{});
  while (process_.is_running()) {
    process_.serve_once(100ms);
    const auto now = EventLoop::Clock::now();
    if (!process_.is_running() || (now < last_progress_ + 10s && (now < first_look || !is_told_to_end())))
      continue;
    if (!jobs_.empty()) report("a connection was reset before all that was sent on it had gone out");
    process_.stop();
  }
  jobs_.clear();
}

}  // namespace execgate
