#include "engine/policy/request_checks.hpp"

#include "engine/base/json_document.hpp"
#include "engine/hosts/host_judge.hpp"

namespace execgate {
namespace {

// A rule with a variable in it may not parse until that is expanded. It then covers only its own text.
class CoveringRules {
 public:
  CoveringRules(std::initializer_list<const std::vector<Entry>*> lists) {
    for (const auto* list : lists) {
      for (const Entry& entry : *list) {
        texts_.insert(entry.text);
        if (entry.text.find('$') == std::string::npos) std::ignore = rules_.add(entry);
      }
    }
  }

  // Empty where none covers it.
  std::string_view above(const std::string& text) const {
    if (texts_.contains(text)) return text;
    const auto rule = RequestRule::parse(text);
    const Entry* found = rule && text.find('$') == std::string::npos ? rules_.covering(*rule) : nullptr;
    return found != nullptr ? std::string_view(found->text) : "";
  }

 private:
  std::set<std::string_view> texts_;
  RequestList rules_;
};

std::string host_in(const Entry& entry) {
  return ascii_lower(RequestRule::host_text(entry.text));
}

}  // namespace

std::set<std::string> inactive_request_allows(const Policy& policy) {
  std::set<std::string> inactive;
  if (policy.http_allow.empty() || !policy.closed_keys.contains("http.allow")) return inactive;
  const auto hosts = HostJudge::create(policy);
  RequestList organisations;
  for (const Entry& entry : policy.http_allow) {
    const auto rule = RequestRule::parse(entry.text);
    if (entry.layer == Layer::organisation) {
      std::ignore = organisations.add(entry);
    } else if (hosts && rule && is_exact(rule->host)) {
      const Destination host{rule->host.name, rule->host.network, rule->host.port};
      if (organisations.naming(host) != nullptr || hosts->judge(host, {}).decision == Decision::deny)
        inactive.insert(entry.text);
    }
  }
  return inactive;
}

Words request_warnings(const Policy& policy) {
  constexpr size_t max_shown = 20;
  Words warnings;
  for (const std::string& text : inactive_request_allows(policy))
    warnings.push_back(
        fmt::format("http.allow {} is inactive: the organisation has its own list", excerpt(text)));
  const CoveringRules denies{&policy.http_deny}, asks{&policy.http_ask};
  const auto check = [&](std::string_view key, const Entry& entry, std::string_view above_key,
                         const CoveringRules& rules) {
    const std::string_view above = rules.above(entry.text);
    if (above.empty()) return false;
    warnings.push_back(fmt::format("{} {} can never take effect: it lies under {} {}", key,
                                   excerpt(entry.text), above_key, excerpt(above)));
    return true;
  };
  for (const Entry& entry : policy.http_ask) check("http.ask", entry, "http.deny", denies);
  for (const Entry& entry : policy.http_allow) {
    if (!check("http.allow", entry, "http.deny", denies)) check("http.allow", entry, "http.ask", asks);
  }
  if (const size_t count = warnings.size(); count > max_shown) {
    warnings.resize(max_shown);
    warnings.push_back(fmt::format("{} more request rules can never take effect", count - max_shown));
  }
  return warnings;
}

std::vector<RequestLoosening> request_loosenings(const Policy& before, const Policy& after) {
  std::vector<RequestLoosening> found;
  const auto note = [&](char sign, std::string_view key, const std::vector<Entry>& entries,
                        const CoveringRules& others) {
    for (const Entry& entry : entries) {
      if (others.above(entry.text).empty()) found.push_back({sign, key, entry.text});
    }
  };
  note('-', "http.deny", before.http_deny, {&after.http_deny});
  note('-', "http.ask", before.http_ask, {&after.http_ask, &after.http_deny});
  // An ask makes a question of what may have been denied.
  note('+', "http.ask", after.http_ask, {&before.http_ask, &before.http_allow});
  note('+', "http.allow", after.http_allow, {&before.http_allow});
  // With its last allow gone, a host is as open as the host rules make it.
  std::set<std::string> narrowed;
  for (const Entry& entry : after.http_allow) narrowed.insert(host_in(entry));
  for (const Entry& entry : before.http_allow) {
    if (!narrowed.contains(host_in(entry))) found.push_back({'-', "http.allow", entry.text});
  }
  return found;
}

}  // namespace execgate
