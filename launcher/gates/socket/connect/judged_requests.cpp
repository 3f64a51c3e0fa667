#include "launcher/gates/socket/connect/judged_requests.hpp"

#include "launcher/gates/socket/connect/dial.hpp"
#include "launcher/kernel/socket_address.hpp"

namespace execgate {
namespace {

Subscription settle_request(NetworkCore& core, const Caller& caller, const relay::AskRequest& asked,
                            RelayJob::OnRefusal on_refusal) {
  auto path = asked.objection.empty() ? RequestPath::parse(asked.path) : fail("{}", asked.objection);
  Ruling ruling =
      path ? core.hosts.judge_request({asked.method, asked.host, std::move(*path)}, caller.standing())
           : core.hosts.judge_ambiguous_request(asked.host, path.error().message, caller.standing());
  Action action{ActionKind::http, request_text(asked.method, asked.host, asked.path), caller.process,
                caller.lineage};
  return core.services.arbiter.settle(
      std::move(action), std::move(ruling),
      [on_refusal = std::move(on_refusal)](const Verdict& verdict) { on_refusal(verdict.refusal); });
}

// To the endpoint that was allowed, so that nothing needs judging again.
struct Redialler {
  NetworkCore& core;
  Target owner;
  Endpoint endpoint;
  Destination destination;
  bool is_proxy, tunnels;

  Subscription operator()(const OnDialled& on_dialled) const {
    // It would be given the proxy's password.
    if (is_proxy && core.router.leads_inside(endpoint).value_or(true)) {
      on_dialled(fail("a process of the sandbox listens at the company proxy's address"));
      return {};
    }
    const auto tunnel = std::make_shared<Subscription>();
    auto dialling = dial(core.loop, owner, {endpoint}, [*this, tunnel, on_dialled](Result<Fd> socket) {
      if (!socket || !tunnels) return on_dialled(std::move(socket));
      *tunnel = core.relay.open_tunnel(std::move(*socket), destination, on_dialled);
    });
    return Subscription([tunnel, dialling = std::make_shared<Subscription>(std::move(dialling))] {});
  }
};

}  // namespace

void judge_requests_of(RelayJob& job, NetworkCore& core, const Caller& caller, const Target& owner,
                       const Proxy* proxy) {
  job.has_rules = [&core](const Destination& host) { return core.hosts.rules().requests().inspects(host); };
  job.has_reports = [&core](const Destination& host) { return core.hosts.rules().inspects(host); };
  job.judge_request = [&core, caller](const relay::AskRequest& asked, RelayJob::OnRefusal on_refusal) {
    return settle_request(core, caller, asked, std::move(on_refusal));
  };
  if (!core.relay.has_authority() && !core.hosts.rules().inspects(job.destination)) return;
  if (const auto peer = SocketAddress::of_peer(job.upstream.get()).endpoint())
    job.redial =
        Redialler{core, owner, *peer, job.destination, proxy != nullptr, proxy != nullptr && proxy->tunnels};
}

}  // namespace execgate
