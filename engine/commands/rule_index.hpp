#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "engine/base/policy.hpp"
#include "engine/commands/shell_script.hpp"
#include "engine/commands/spellings.hpp"

namespace execgate {

// One pattern of a rule. A rule has more than one where scripts give it aliases.
class IndexedRule {
 public:
  IndexedRule(const CommandRule& source, std::string_view text, const PatternBase& base)
      : source_(&source), text_(text), base_(&base) {}

  const CommandRule& source() const { return *source_; }
  std::string_view text() const { return text_; }
  // Each is parsed on its first use, so that rules for programs that never run cost next to nothing.
  const Pattern& pattern() const;
  const FlagPattern& flag_pattern() const;

 private:
  const CommandRule* source_;
  std::string_view text_;
  const PatternBase* base_;
  mutable std::unique_ptr<Pattern> pattern_;
  mutable std::unique_ptr<FlagPattern> flag_pattern_;
};

// A script's name and its command, each under the other.
using ScriptAliases = std::multimap<std::string_view, std::string_view>;

std::vector<std::string_view> with_script_aliases(std::string_view text, const ScriptAliases& aliases);

// The rules for one program, each under a word that a command must hold to match it.
class WordIndex {
 public:
  WordIndex(std::span<const IndexedRule* const> rules, Strictness strictness);
  // `words` are the arguments; for a loose match, the operands in their other spellings too.
  std::vector<const IndexedRule*> candidates(std::span<const std::string_view> words) const;

 private:
  // False where the pattern has a star in every word.
  bool file_under_rarest(std::span<const PatternWord> words, const IndexedRule* rule);

  std::unordered_map<std::string_view, std::vector<const IndexedRule*>> by_word_;
  std::vector<const IndexedRule*> for_any_words_;
};

// A list of rules, by their program. What it is given must outlive it.
class RuleIndex {
 public:
  struct ShellRule {
    const IndexedRule* rule;
    std::vector<PatternWord> words;
  };
  using Rules = std::span<const IndexedRule* const>;

  RuleIndex(const std::vector<CommandRule>& rules, const ScriptAliases& aliases, const PatternBase& base);
  RuleIndex(const RuleIndex&) = delete;

  bool empty() const { return rules_.empty(); }
  const std::deque<IndexedRule>& all() const { return rules_; }
  // Those whose program is this name or absolute path.
  Rules naming(std::string_view program) const;
  // The same, sorted further on first use. Null where they are too few for that to pay.
  const WordIndex* by_word(std::string_view program, Strictness strictness) const;
  // Those with a star in their program.
  Rules starred() const { return starred_; }
  const std::vector<ShellRule>& with_shell_syntax() const { return with_shell_syntax_; }
  bool names_paths() const { return names_paths_; }
  Words programs() const;

 private:
  void add(const IndexedRule& rule);

  std::deque<IndexedRule> rules_;
  std::unordered_map<std::string_view, std::vector<const IndexedRule*>> by_program_;
  mutable std::map<std::pair<const IndexedRule*, Strictness>, WordIndex>
      word_indexes_;  // by their first rule
  std::vector<const IndexedRule*> starred_;
  std::vector<ShellRule> with_shell_syntax_;
  bool names_paths_ = false;
};

}  // namespace execgate
