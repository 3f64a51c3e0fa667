#pragma once

#include "engine/commands/grant.hpp"
#include "engine/commands/rule_matching.hpp"

namespace execgate {

// What the allow rules that match one command give it together.
struct AllowMatch {
  const CommandRule* rule = nullptr;  // the first of them
  size_t spelled_out = 0;             // the most arguments that one of them holds without a star
  bool judge_children = false;
  bool names_program = false;
  bool is_look_alike = false;  // some are for the genuine program of its name, which it is not
  Words network{};
};

// What the deny and ask rules say of one command.
struct Restriction {
  std::optional<Ruling> ruling{};
  bool may_soften = false;  // an ask that matches the true reading stands in for `default: deny`
  Words decided_rules{};    // by their ids, once the command runs
};

// A policy's command rules, ready to be matched.
class CommandRules {
 public:
  CommandRules(const Policy& policy, PatternBase base);

  AllowMatch allowance(const Exec& exec) const;
  Restriction restriction(const Exec& exec, const Inherited& inherited, bool is_housekeeping) const;

  Words restricted_programs() const;
  Words allowed_programs() const;

 private:
  TrueReading true_reading(const Exec& exec, Args changed_variables, bool with_paths) const;
  std::vector<Reading> readings_with_scripts(const Exec& exec) const;
  bool excepts(const CommandRule& rule, const TrueReading& command) const;

  struct Script {
    Words from;
    Words to;
  };
  PatternBase base_;
  ScriptAliases aliases_;
  ScriptAliases aliases_that_tighten_;
  std::multimap<std::string, Script, std::less<>> scripts_;  // by the program of `from`
  RuleIndex allow_, ask_, deny_;
};

}  // namespace execgate
