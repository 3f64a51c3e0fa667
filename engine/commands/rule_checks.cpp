#include "engine/commands/rule_checks.hpp"

#include <algorithm>

#include "engine/commands/rule_matching.hpp"

namespace execgate {
namespace {

constexpr size_t max_warnings = 20;
// Comparing every allow with every deny of the same program is quadratic, and this runs at every start.
constexpr size_t max_comparisons = 20'000;

std::string_view program_of(std::string_view pattern) {
  pattern = trimmed(pattern);
  return pattern.substr(0, pattern.find(' '));
}

std::optional<std::string> why_never_started(const CommandRule& rule, Decision decision,
                                             const Policy& policy) {
  const auto program = program_of(rule.match);
  if (policy.scripts.contains(rule.match)) return std::nullopt;
  if (program.starts_with("Bash(") || program.ends_with(":*")) {
    return R"(is in Claude Code's syntax and never matches: write the command itself, as in "sudo *")";
  }
  const bool has_shell_syntax = ShellScript::pattern(rule.match).has_value();
  if (decision != Decision::allow) {
    if (has_shell_syntax) return std::nullopt;
    if (is_shell_only(program))
      return fmt::format("never matches: {} is a shell builtin, not a program", program);
    if (!is_builtin_and_program(program)) return std::nullopt;
    return fmt::format("does not stop the shell builtin {}, only the program of that name", program);
  }
  if (is_shell_only(program) && !has_shell_syntax) {
    return fmt::format("has no effect: {} is a shell builtin, which always runs", program);
  }
  const auto words = split_shell(has_shell_syntax ? rule.match : "", ShellText::pattern).words;
  const auto joins = [](const ShellWord& word) { return is_listed("| || &&", word.text); };
  if (std::ranges::none_of(words, joins) || rule.match.find('*') == std::string::npos) return std::nullopt;
  return "never matches: each program of a shell line is judged alone, so give each its own rule";
}

// Matches the allow's own text, in which only a star can match a star.
const CommandRule* shadowing_rule(const CommandRule& allow, const RuleIndex& index, size_t& comparisons) {
  const auto program = program_of(allow.match);
  const size_t candidates = index.naming(program).size() + index.starred().size();
  comparisons += candidates;
  if (candidates == 0 || comparisons > max_comparisons) return nullptr;
  Words words;
  for (auto& word : Pattern::parse(allow.match, {}).words) words.push_back(std::move(word.text));
  const Reading reading{{words[0]}, Args(words).subspan(1)};
  for (const LooseMatch& match : loose_matches(index, {&reading, 1}, nullptr, {})) {
    if (match.rule->except.empty() && !match.rule->unless_harmless) return match.rule;
  }
  return nullptr;
}

}  // namespace

Result<> check_pattern(std::string_view text) {
  if (trimmed(text).empty()) return fail("the pattern is empty");
  if (text.find('\0') != std::string_view::npos) return fail("the pattern holds a NUL character");
  const bool has_quote =
      text.find('\'') != std::string_view::npos || text.find('"') != std::string_view::npos;
  if (has_quote && split_shell(text, ShellText::pattern).unclosed_quote) {
    return fail("the pattern has an unclosed quote; put a backslash before a quote that is part of a word");
  }
  return {};
}

Words rule_warnings(const Policy& policy) {
  Words warnings;
  size_t count = 0;
  const auto warn = [&](Decision decision, const CommandRule& rule, std::string_view why) {
    if (++count > max_warnings) return;
    warnings.push_back(printable(fmt::format("{} rule \"{}\" {}", name_of(decision), rule.match, why)));
  };
  for (const auto& [decision, rules] :
       {std::pair(Decision::deny, &policy.deny), std::pair(Decision::ask, &policy.ask),
        std::pair(Decision::allow, &policy.allow)}) {
    for (const CommandRule& rule : *rules) {
      if (const auto why = why_never_started(rule, decision, policy)) warn(decision, rule, *why);
    }
  }
  if (!policy.allow.empty()) {
    const ScriptAliases no_aliases;
    const PatternBase base;
    const RuleIndex deny(policy.deny, no_aliases, base);
    const RuleIndex ask(policy.ask, no_aliases, base);
    size_t comparisons = 0;
    for (const CommandRule& rule : policy.allow) {
      const CommandRule* denying = shadowing_rule(rule, deny, comparisons);
      const CommandRule* shadowing = denying != nullptr ? denying : shadowing_rule(rule, ask, comparisons);
      if (shadowing == nullptr || (denying == nullptr && !rule.network.empty())) continue;
      warn(Decision::allow, rule,
           fmt::format("can never match: the {} rule \"{}\" wins; put it in that rule's \"except\"",
                       denying != nullptr ? "deny" : "ask", shadowing->match));
    }
  }
  if (count > max_warnings)
    warnings.push_back(fmt::format("{} more rules have no effect", count - max_warnings));
  return warnings;
}

}  // namespace execgate
