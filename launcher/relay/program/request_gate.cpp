#include "launcher/relay/program/request_gate.hpp"

namespace execgate::relay {
namespace {

std::vector<const Credential*> credentials_for(const Shared& shared,
                                               const InterceptedConnection& connection) {
  std::vector<const Credential*> found;
  for (const Credential& credential : shared.credentials) {
    if (connection.is_tls && credential.covers(connection.host)) found.push_back(&credential);
  }
  return found;
}

}  // namespace

RequestGate::RequestGate(Shared& shared, InterceptedConnection& connection)
    : shared_(shared),
      job_(std::move(connection.job)),
      host_(connection.host),
      has_rules_(connection.inspection.has_rules),
      conversation_({host_, connection.inspection.exclusive, connection.proxy},
                    credentials_for(shared, connection)) {}

void RequestGate::judge(const std::function<void()>& resume) {
  const HttpHead& request = *conversation_.held_request();
  if (const auto own = conversation_.check_held_login(); !own) {
    return ask(Refused{job_.number(),
                       fmt::format("execgate holds the credential for this service, and {} is another login.",
                                   own.error().message)},
               resume);
  }
  if (has_rules_ && !has_verdict_) {
    return ask(
        AskRequest{job_.number(), host_, request.method, request.target.substr(0, request.target.find('?'))},
        resume);
  }
  has_verdict_ = false;
  conversation_.admit({});
}

// `resume` keeps the connection, and so this object, alive.
void RequestGate::ask(const Report& question, const std::function<void()>& resume) {
  waits_ = true;
  shared_.supervisor.ask(job_.number(), question, [this, resume](const Verdict& verdict) {
    waits_ = false;
    has_verdict_ = true;
    if (!verdict.refusal.empty()) conversation_.refuse("403 Forbidden", verdict.refusal);
    resume();
  });
}

}  // namespace execgate::relay
