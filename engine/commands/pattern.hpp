#pragma once

#include "engine/commands/shell_words.hpp"

namespace execgate {

using Args = std::span<const std::string>;

// Whether all of `text` fits `glob`, in which `star` stands for any text.
bool glob_matches(std::string_view glob, std::string_view text, char star = '*');
// The same for any of a list of globs with a space between them.
bool any_glob_matches(std::string_view globs, std::string_view text);
// Without `.`, `..` and doubled or trailing slashes. Links are not followed.
std::string clean_path(std::string_view path);

struct PatternWord {
  enum class Kind {
    literal,
    any,       // a lone `*`
    spanning,  // its stars may span arguments
    confined,  // its stars are quoted, so it is one argument
    operand,   // a glob for a tool's operands: strictly read, it is like a path, and else spanning
    path,      // it holds `/` and `*`
  };
  std::string text;  // with `wildcard` for each star
  Kind kind = Kind::literal;

  static PatternWord of(std::string text, bool quoted_star = false);
};

// One word of what a pattern is matched against.
struct Argument {
  std::string_view text;
  bool skippable = false;
};
using Line = std::vector<Argument>;

Line line_of(std::string_view program, Args arguments);

enum class Strictness {
  strict,  // for what loosens: an inner `*` needs a word, and a path glob takes whole arguments without `..`
  loose,   // for what tightens: an inner `*` may be no word, and a path glob may match any later argument
};

// Whether the words match the whole line. The time is linear in the line, for each word.
bool matches(std::span<const PatternWord> words, const Line& line, Strictness strictness);

// What `~` and a relative program in a pattern are relative to.
struct PatternBase {
  std::string home{};
  std::string workspace{};
};

struct Pattern {
  std::vector<PatternWord> words{};  // never empty; a program that is a path is absolute
  Words assignments{};               // leading NAME=value words, which the environment must have

  // Any text is accepted: check_pattern() is what reports mistakes.
  static Pattern parse(std::string_view text, const PatternBase& base);
  // How many words, from the first on, have no star.
  size_t literal_words() const;
  bool is_everything() const { return words.size() == 1 && words[0].kind == PatternWord::Kind::any; }
};

// An argument as a pattern spells it, so that a star in it is no wildcard.
std::string as_pattern_word(std::string_view word);

}  // namespace execgate
