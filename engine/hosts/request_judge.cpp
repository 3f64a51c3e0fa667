#include "engine/hosts/request_judge.hpp"

#include <algorithm>

namespace execgate {
namespace {

Ruling by_request_rule(Decision decision, const Entry& entry) {
  return {decision, Basis::rule, entry.text, entry.layer};
}

}  // namespace

Ruling ambiguous_request_ruling(std::string_view cause) {
  return {.by = Basis::rule, .reason = fmt::format("It cannot be judged, since {}.", cause)};
}

Result<RequestJudge> RequestJudge::create(const Policy& policy) {
  RequestJudge judge;
  judge.posture_ = policy.network;
  judge.has_rules_ = policy.has_request_rules();
  judge.is_closed_ = policy.closed_keys.contains("http.allow");
  const auto opens = [&](const Entry& entry) {
    return !judge.is_closed_ || entry.layer == Layer::organisation;
  };
  for (const Entry& entry : policy.http_deny) TRY(judge.deny_.add(entry));
  for (const Entry& entry : policy.http_ask)
    TRY((opens(entry) ? judge.ask_ : judge.tightening_ask_).add(entry));
  for (const Entry& entry : policy.http_allow)
    TRY((opens(entry) ? judge.allow_ : judge.tightening_allow_).add(entry));
  return judge;
}

bool RequestJudge::inspects(const Destination& host) const {
  return has_rules_ &&
         std::ranges::any_of(std::array{&deny_, &ask_, &allow_, &tightening_ask_, &tightening_allow_},
                             [&](const RequestList* list) { return list->naming(host) != nullptr; });
}

// "Ask about every POST" must not let any name be looked up and connected to.
std::optional<Ruling> RequestJudge::opening(const Destination& host) const {
  const Entry* entry = allow_.naming(host);
  if (entry == nullptr) entry = ask_.naming_exactly(host);
  if (entry == nullptr) return std::nullopt;
  return Ruling{Decision::allow, Basis::rule, entry->text, entry->layer, "Each request there is judged."};
}

Ruling RequestJudge::unlisted(const Request& request, const Entry& allow) const {
  Ruling ruling{.decision = posture_.decision == Decision::ask ? Decision::ask : Decision::deny,
                .by = Basis::fallback,
                .layer = std::min(allow.layer, posture_.layer.value_or(allow.layer))};
  ruling.reason = "No rule in http.allow lists this request.";
  // A * would be a wildcard, and a user can add to a list of their own under an organisation's.
  if (request.path.text.find('*') == std::string::npos && (!is_closed_ || allow.layer == Layer::organisation))
    ruling.missing = {"http.allow", request_text(request.method, request.host, request.path.text)};
  return ruling;
}

Ruling RequestJudge::judge_by_opening_rules(const Request& request, const Ruling& of_host) const {
  if (const Entry* entry = ask_.maybe_matching(request)) return by_request_rule(Decision::ask, *entry);
  if (const Entry* entry = allow_.surely_matching(request)) return by_request_rule(Decision::allow, *entry);
  if (const Entry* entry = allow_.naming(request.host)) return unlisted(request, *entry);
  return of_host;
}

Ruling RequestJudge::judge(const Request& request, const Ruling& of_host) const {
  if (const Entry* entry = deny_.maybe_matching(request)) return by_request_rule(Decision::deny, *entry);
  Ruling ruling = judge_by_opening_rules(request, of_host);
  const auto tighten = [&](Ruling other) {
    if (other.decision > ruling.decision) ruling = std::move(other);
  };
  if (const Entry* entry = tightening_ask_.maybe_matching(request)) {
    tighten(by_request_rule(Decision::ask, *entry));
  } else if (const Entry* allow = tightening_allow_.naming(request.host);
             allow != nullptr && allow_.naming(request.host) == nullptr) {
    const Entry* matching = tightening_allow_.surely_matching(request);
    if (matching == nullptr) tighten(unlisted(request, *allow));
    if (matching != nullptr && ruling.decision == Decision::allow)
      return by_request_rule(Decision::allow, *matching);
  }
  return ruling;
}

}  // namespace execgate
