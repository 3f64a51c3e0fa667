#pragma once

#include "engine/commands/invocation.hpp"
#include "engine/commands/launching.hpp"

namespace execgate {

// A command's arguments in each of the spellings that mean the same to its program.
class Spellings {
 public:
  Spellings(const Tool& tool, Args arguments, const Folders& folders);
  Spellings(const Spellings&) = delete;
  // Every operand, in every spelling.
  std::vector<std::string_view> operands() const;

 private:
  friend class FlagPattern;
  struct Form {
    const Invocation* invocation;
    Words operands;
    bool is_absolute;  // even in the workspace, so it is only for patterns that name a path there
    Line line{};
  };
  void add(const Invocation& invocation, Words operands, bool is_absolute = false);

  Invocation written_;
  Invocation respelled_;
  std::vector<Form> forms_;
};

// A deny or ask pattern, as the flags that a command must have and a pattern for its operands.
class FlagPattern {
 public:
  // `words` are those after the program.
  FlagPattern(const Tool& tool, std::span<const PatternWord> words, std::string_view workspace);
  const Tool& tool() const { return *tool_; }
  bool matches(const Spellings& command) const;
  // A command matches only if its operands fit one of these.
  std::vector<std::span<const PatternWord>> operand_patterns() const;

 private:
  struct Form {
    std::vector<Flag> flags;
    std::vector<PatternWord> operands;
  };
  void add(const Invocation& invocation, bool doubtful_are_values);
  bool operands_match(const Form& form, const Line& operands) const;
  bool flags_match(const Form& form, const Invocation& command) const;
  bool same_flag(const Flag& wanted, const Flag& given) const;

  const Tool* tool_;
  bool has_star_;  // without one, a command with further flags is another command
  bool names_workspace_ = false;
  std::vector<Form> forms_;
};

}  // namespace execgate
