#include "launcher/relay/program/request_gate.hpp"

#include "engine/http/request_summary.hpp"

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

Conversation::Options conversation_options(const InterceptedConnection& connection, uint64_t job) {
  Conversation::Options options{connection.host, connection.inspection.exclusive, connection.proxy};
  if (!connection.inspection.has_rules) return options;
  options.on_malformed = [job](const std::string& cause) {
    Supervisor::tell(
        Refused{job, fmt::format("Requests to it are inspected, and one cannot be: {}.", cause)});
  };
  return options;
}

}  // namespace

RequestGate::RequestGate(Shared& shared, InterceptedConnection& connection)
    : shared_(shared),
      job_(std::move(connection.job)),
      host_(connection.host),
      inspection_(connection.inspection),
      conversation_(conversation_options(connection, job_.number()), credentials_for(shared, connection)),
      secrets_(shared, conversation_, host_, connection.is_tls) {}

void RequestGate::judge(const std::function<void()>& resume) {
  if ((inspection_.has_rules || inspection_.has_reports) && !has_verdict_ &&
      !conversation_.holds_it_again()) {
    HttpHead& request = *conversation_.held_request();
    const std::string target = request.target;
    auto [method, path, objection] = summarise_request(request);
    if (!inspection_.has_rules) request.target = target;
    return ask(AskRequest{job_.number(), host_, std::move(method), std::move(path), std::move(objection)},
               resume);
  }
  if (const auto own = conversation_.check_held_login(); !own) {
    return ask(Refused{job_.number(),
                       fmt::format("execgate holds the credential for this service, and {} is another login.",
                                   own.error().message)},
               resume);
  }
  const auto admitted = secrets_.advance(resume);
  if (!admitted) return ask(Refused{job_.number(), admitted.error().message}, resume);
  has_verdict_ = !*admitted;
}

void RequestGate::redial(const std::function<void(Result<Fd>)>& on_dialled) {
  waits_ = true;
  ++questions_;
  shared_.supervisor.ask(job_.number(), Redial{job_.number()}, [this, on_dialled](const Verdict& verdict) {
    waits_ = false;
    Fd socket = shared_.supervisor.take_attached();
    on_dialled(socket ? Result<Fd>(std::move(socket)) : fail("{}", verdict.refusal));
  });
}

// `resume` keeps the connection, and so this object, alive.
void RequestGate::ask(const Report& question, const std::function<void()>& resume) {
  waits_ = true;
  ++questions_;
  shared_.supervisor.ask(job_.number(), question, [this, resume](const Verdict& verdict) {
    waits_ = false;
    has_verdict_ = true;
    if (!verdict.refusal.empty()) conversation_.refuse("403 Forbidden", verdict.refusal);
    resume();
  });
}

}  // namespace execgate::relay
