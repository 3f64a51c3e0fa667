#include "engine/policy/import/imported_policy.hpp"

#include <algorithm>

#include "engine/base/json_document.hpp"
#include "engine/commands/pattern.hpp"
#include "engine/commands/rule_checks.hpp"
#include "engine/policy/entries.hpp"

namespace execgate {

void ImportedPolicy::warn(std::string_view source, std::string_view what) {
  warnings.push_back(fmt::format("{}: {}", excerpt(source), what));
}

void ImportedPolicy::skip(std::string_view source, std::string_view cause) {
  warn(source, fmt::format("skipped: {}", cause));
}

bool ImportedPolicy::add_command(std::string_view source, Decision decision, CommandRule rule) {
  if (const auto valid = check_command_pattern(rule.match); !valid) {
    skip(source, valid.error().message);
    return false;
  }
  const auto is_glob = [](const PatternWord& word) {
    return word.kind == PatternWord::Kind::path || word.kind == PatternWord::Kind::operand;
  };
  if (decision == Decision::allow && std::ranges::any_of(Pattern::parse(rule.match, {}).words, is_glob))
    warn(source, "is narrower: each argument in the place of its glob must fit that glob");
  auto& rules = policy.*std::ranges::find(command_lists, decision, &CommandList::decision)->rules;
  if (std::ranges::count(rules, rule.match, &CommandRule::match) == 0) rules.push_back(std::move(rule));
  return true;
}

bool ImportedPolicy::add_entry(std::string_view source, std::vector<Entry> Policy::* list,
                               std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '$' ? 2 : 1, c);
  const EntryList& key = *std::ranges::find(entry_lists, list, &EntryList::entries);
  const auto valid = text.empty() ? fail("it is empty") : check_entry(escaped, key, Layer::run);
  if (!valid) skip(source, valid.error().message);
  if (valid && std::ranges::count(policy.*list, escaped, &Entry::text) == 0)
    (policy.*list).push_back({escaped});
  return valid.has_value();
}

ImportedPolicy ImportedPolicy::finish() && {
  std::ranges::move(rule_warnings(policy), std::back_inserter(warnings));
  if (!policy.ask.empty() || !policy.deny.empty())
    warnings.emplace_back(
        "ask and deny rules now also hold for other spellings, and for what scripts and builds start");
  return std::move(*this);
}

}  // namespace execgate
