#include "engine/policy/rule_text.hpp"

#include <fmt/core.h>

namespace execgate {

// The loosening check compares these texts. The bindings name every member, so that a new one stops the
// build until it is written here.
std::string rule_json(const CommandRule& rule) {
  const auto& [match, except, reason, direct_only, judge_children, network, layer, only_tightens,
               unless_harmless] = rule;
  std::string more;
  if (!except.empty()) more += R"(, "except": )" + json_strings(except);
  if (direct_only) more += R"(, "scope": "direct")";
  if (unless_harmless) more += R"(, "unless": "harmless")";
  if (judge_children) more += R"(, "children": "judge")";
  if (!network.empty()) more += R"(, "network": )" + json_strings(network);
  if (!reason.empty()) more += R"(, "reason": )" + json_string(reason);
  return more.empty() ? json_string(match) : fmt::format(R"({{ "match": {}{} }})", json_string(match), more);
}

std::string rule_json(const CredentialRule& rule) {
  const auto& [env, hosts, header, format, layer] = rule;
  return fmt::format(R"({{ "env": {}, "hosts": {}, "header": {}, "format": {} }})", json_string(env),
                     json_strings(hosts), json_string(header), json_string(format));
}

std::string rule_details(const CommandRule& rule) {
  Words parts;
  if (!rule.except.empty()) parts.push_back("except " + join(rule.except, ", "));
  if (rule.direct_only) parts.emplace_back("scope direct");
  if (rule.unless_harmless) parts.emplace_back("unless harmless");
  if (rule.judge_children) parts.emplace_back("children judged");
  if (!rule.network.empty()) parts.push_back("reaches " + join(rule.network, ", "));
  if (rule.only_tightens) parts.emplace_back("only what the organisation allows");
  if (!rule.reason.empty()) parts.push_back("reason: " + rule.reason);
  return printable(join(parts, "; "));
}

std::string rule_details(const CredentialRule& rule) {
  return printable(fmt::format("\"{}: {}\" to {}", rule.header, rule.format, join(rule.hosts, ", ")));
}

}  // namespace execgate
