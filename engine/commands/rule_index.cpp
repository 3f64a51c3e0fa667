#include "engine/commands/rule_index.hpp"

#include <algorithm>
#include <set>

namespace execgate {

const Pattern& IndexedRule::pattern() const {
  if (!pattern_) pattern_ = std::make_unique<Pattern>(Pattern::parse(text_, *base_));
  return *pattern_;
}

const FlagPattern& IndexedRule::flag_pattern() const {
  if (!flag_pattern_) {
    const std::span<const PatternWord> words = pattern().words;
    flag_pattern_ = std::make_unique<FlagPattern>(Tool::named(base_name(words[0].text)), words.subspan(1),
                                                  base_->workspace);
  }
  return *flag_pattern_;
}

std::vector<std::string_view> with_script_aliases(std::string_view text, const ScriptAliases& aliases) {
  text = trimmed(text);
  std::vector<std::string_view> forms{text};
  for (auto [at, end] = aliases.equal_range(text); at != end; ++at) forms.push_back(at->second);
  return forms;
}

WordIndex::WordIndex(std::span<const IndexedRule* const> rules, Strictness strictness) {
  for (const IndexedRule* rule : rules) {
    bool is_filed = file_under_rarest(std::span(rule->pattern().words).subspan(1), rule);
    if (strictness == Strictness::loose) {
      for (const auto operands : rule->flag_pattern().operand_patterns())
        is_filed &= file_under_rarest(operands, rule);
    }
    if (!is_filed) for_any_words_.push_back(rule);
  }
}

bool WordIndex::file_under_rarest(std::span<const PatternWord> words, const IndexedRule* rule) {
  std::vector<const IndexedRule*>* rarest = nullptr;
  for (const PatternWord& word : words) {
    if (word.kind != PatternWord::Kind::literal) continue;
    auto& rules = by_word_[word.text];
    if (!rules.empty() && rules.back() == rule) return true;
    if (rarest == nullptr || rules.size() <= rarest->size()) rarest = &rules;
  }
  if (rarest != nullptr) rarest->push_back(rule);
  return rarest != nullptr;
}

std::vector<const IndexedRule*> WordIndex::candidates(std::span<const std::string_view> words) const {
  std::vector<const IndexedRule*> rules = for_any_words_;
  for (const auto word : std::set(words.begin(), words.end())) {
    if (const auto found = by_word_.find(word); found != by_word_.end())
      rules.insert(rules.end(), found->second.begin(), found->second.end());
  }
  std::ranges::sort(rules);
  rules.erase(std::unique(rules.begin(), rules.end()), rules.end());
  return rules;
}

RuleIndex::RuleIndex(const std::vector<CommandRule>& rules, const ScriptAliases& aliases,
                     const PatternBase& base) {
  by_program_.reserve(rules.size());
  for (const CommandRule& rule : rules) {
    for (const auto text : with_script_aliases(rule.match, aliases))
      add(rules_.emplace_back(rule, text, base));
  }
}

void RuleIndex::add(const IndexedRule& rule) {
  if (auto words = ShellScript::pattern(rule.text()))
    with_shell_syntax_.push_back({&rule, std::move(*words)});
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  std::string_view program = rule.text().substr(0, rule.text().find(' '));
  if (!std::ranges::all_of(program, is_plain)) program = rule.pattern().words[0].text;
  names_paths_ |= program.find('/') != std::string_view::npos;
  (program.find(wildcard) == std::string_view::npos ? by_program_[program] : starred_).push_back(&rule);
}

RuleIndex::Rules RuleIndex::naming(std::string_view program) const {
  const auto found = by_program_.find(program);
  return found == by_program_.end() ? Rules() : found->second;
}

const WordIndex* RuleIndex::by_word(std::string_view program, Strictness strictness) const {
  constexpr size_t min_rules = 8;
  const Rules rules = naming(program);
  if (rules.size() < min_rules) return nullptr;
  return &word_indexes_.try_emplace({rules[0], strictness}, rules, strictness).first->second;
}

Words RuleIndex::programs() const {
  Words names;
  for (const auto& [name, rules] : by_program_) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

}  // namespace execgate
