#pragma once

#include "launcher/relay/resolver.hpp"

namespace execgate {

// Is shown each host that a client names, as HOST or HOST:PORT. An error ends the connection.
using HostCheck = std::function<Result<>(std::string_view)>;

// A connection for the relay to carry. Both sockets are non-blocking.
struct RelayJob {
  Fd client;
  Fd upstream;
  Destination destination;
  bool needs_name = true;       // refuse TLS without SNI and plain HTTP/2, whose hosts cannot be seen
  bool to_plain_proxy = false;  // `upstream` is a company proxy that takes plain requests
  HostCheck check_host{};       // without one, the sockets are only spliced
  // Is given the cause, and returns the refusal for the client.
  std::function<std::string(const std::string&)> on_refused{};

  // Each callback gets the outcome, at once or later. Ending the subscription gives up.
  using OnRefusal = std::function<void(const std::string&)>;  // empty where it may go on
  std::function<bool(const Destination&)> has_rules{};
  std::function<bool(const Destination&)> has_reports{};  // is asked where there are no enforced rules
  std::function<Subscription(const relay::AskRequest&, OnRefusal)> judge_request{};
  std::function<Subscription(std::function<void(Result<Fd>)>)> redial{};
  Subscription under_way{};
  std::vector<Destination> unjudged{};  // the hosts that it has named, and that had no request rules then
};

// The supervisor's way to the relay, which is a confined process that starts when it is first needed.
// Callbacks run in the event loop.
class RelayClient {
 public:
  explicit RelayClient(EventLoop& loop);

  // From here on only the relay has their secrets.
  Result<> add_credentials(std::vector<Credential> credentials);
  Result<> set_proxy_logins(const relay::ProxyLogins& logins) { return process_.send(logins); }
  Result<> replace_secret(const relay::SetSecret& order) { return process_.send(order); }
  Result<> use_keeper(Fd socket, Fd environment) {
    return process_.send(relay::UseKeeper{}, std::move(socket), std::move(environment));
  }
  // Without their secrets.
  const std::vector<Credential>& credentials() const { return credentials_; }

  // For a run that intercepts TLS without a credential.
  Result<> order_authority();
  bool has_authority() const { return certificate_.has_value(); }
  // Resets the connections to hosts that have got request rules since they were made.
  void reset_unjudged();
  // Before the sandbox starts. The authority's certificate, as PEM; empty where no host is intercepted.
  Result<std::string> await_certificate();
  // The PEM certificates that servers are verified against.
  Result<> trust(std::string_view certificates, std::vector<HostRule> only_for = {});

  // Whether connections to it must have their hosts checked. Port 0 means any.
  bool covers(const Destination& destination) const;
  // Whether the same holds for connections by address, since they could name a host that must be inspected.
  bool must_see_names() const;
  Result<> carry(RelayJob job);
  // Asks the company proxy at the other end of `socket` for a tunnel. The callback may run at once. Ending
  // the subscription gives up.
  [[nodiscard]] Subscription open_tunnel(Fd socket, const Destination& destination,
                                         std::function<void(Result<Fd>)> on_open);
  Resolver& resolver() { return resolver_; }

  bool is_relay(pid_t process) const { return process == process_.process(); }
  // Once the sandbox has ended, and before the gates do: lets what it has sent go out.
  void finish();

 private:
  struct Tunnel {
    Fd socket;
    std::function<void(Result<Fd>)> on_open;
    Subscription deadline{};
  };
  relay::Inspection inspection_of(const Destination& destination) const;
  relay::Inspection inspect(RelayJob& job, const Destination& destination) const;
  void take(const relay::Certificate& report) { certificate_ = report.pem; }
  void take(const relay::DnsReply& report);
  void take(const relay::TunnelOpened& report);
  void take(const relay::AskHost& report);
  void take(const relay::AskRequest& report);
  void take(const relay::Unseen& report);
  void take(const relay::Redial& report);
  void take(const relay::Refused& report);
  void take(const relay::Closed& report) {
    for (const uint64_t job : report.jobs) jobs_.extract(job);
  }
  static void take(const relay::Notice& notice);
  void take(const relay::Progress& /*report*/) { last_progress_ = EventLoop::Clock::now(); }
  void answer(const relay::Verdict& verdict) { std::ignore = process_.send(verdict); }
  void take_end();

  EventLoop& loop_;
  RelayProcess process_;
  Resolver resolver_;
  std::vector<Credential> credentials_;
  std::optional<std::string> certificate_;  // once it has been ordered
  std::map<uint64_t, RelayJob> jobs_;
  std::map<uint64_t, Tunnel> tunnels_;
  bool finishing_ = false;
  EventLoop::Clock::time_point last_progress_;
};

}  // namespace execgate
