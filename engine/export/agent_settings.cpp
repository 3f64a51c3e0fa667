#include "engine/export/agent_settings.hpp"

#include <algorithm>

#include "engine/base/json_document.hpp"
#include "engine/commands/pattern.hpp"

namespace execgate {
namespace {

Words patterns_of(const CommandRule& rule, Decision decision, const Policy& policy) {
  Words patterns{rule.match};
  if (const auto script = policy.scripts.find(rule.match); script != policy.scripts.end())
    patterns.push_back(script->second);
  if (decision == Decision::allow) return patterns;
  for (auto [script, end] = policy.overruled_scripts.equal_range(rule.match); script != end; ++script) {
    patterns.push_back(script->second);
  }
  return patterns;
}

// Why an agent would read an allow rule as wider than it is; empty where it would not.
std::string_view widening_of(const CommandRule& rule, std::string_view pattern) {
  if (!rule.except.empty()) return "the agent's rules have no exceptions";
  if (rule.judge_children) return "the agent cannot judge what a command starts";
  const auto is_glob = [](const PatternWord& word) {
    return word.kind == PatternWord::Kind::path || word.kind == PatternWord::Kind::operand;
  };
  return std::ranges::any_of(Pattern::parse(pattern, {}).words, is_glob)
             ? "the agent would not keep a glob to one argument"
             : "";
}

std::optional<PlainRule> plain_rule(const CommandRule& rule, const CommandList& list,
                                    const std::string& pattern, AgentSettings& settings) {
  const auto pieces = split(pattern, ' ');
  PlainRule plain{list.key, list.decision, "", Words(pieces.begin(), pieces.end()), rule.reason};
  plain.pattern = join(plain.words, " ");
  std::string_view cause = list.decision == Decision::allow ? widening_of(rule, pattern) : "";
  if (pieces.empty() || pattern.find_first_of("'\"\\`$|&;<>()") != std::string::npos ||
      printable(pattern) != pattern) {
    cause = "it holds quotes or shell syntax";
  }
  if (!cause.empty()) {
    settings.skip(list.key, pattern, cause);
    return std::nullopt;
  }
  if (!rule.except.empty()) {
    plain.decision = Decision::ask;
    settings.warn(list.key, pattern,
                  "its exceptions are skipped, as the agent has none; it asks about every match");
  }
  if (!rule.network.empty())
    settings.warn(list.key, pattern, "its hosts are skipped, as the agent has none for one command");
  return plain;
}

}  // namespace

void AgentSettings::warn(std::string_view key, std::string_view rule, std::string_view what) {
  warnings.push_back(fmt::format("{} {}: {}", key, excerpt(rule), what));
}

void AgentSettings::skip(std::string_view key, std::string_view rule, std::string_view cause) {
  warn(key, rule, fmt::format("skipped: {}", cause));
}

void AgentSettings::skip_lists(const Policy& policy, std::initializer_list<std::string_view> but,
                               std::string_view cause) {
  for (const EntryList& list : entry_lists) {
    if (std::ranges::count(but, list.key) > 0) continue;
    for (const Entry& entry : policy.*list.entries) skip(list.key, entry.text, cause);
  }
  for (const CredentialRule& rule : policy.credentials) skip("credentials", rule.env, cause);
  for (const Requirement& requirement : requirements) {
    if (policy.*requirement.is_required) skip(requirement.key, requirement.value, cause);
  }
}

std::vector<PlainRule> plain_rules(const Policy& policy, AgentSettings& settings) {
  std::vector<PlainRule> rules;
  for (const CommandList& list : command_lists) {
    for (const CommandRule& rule : policy.*list.rules) {
      for (const std::string& pattern : patterns_of(rule, list.decision, policy)) {
        if (auto plain = plain_rule(rule, list, pattern, settings)) rules.push_back(std::move(*plain));
      }
    }
  }
  return rules;
}

}  // namespace execgate
