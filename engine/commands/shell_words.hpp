#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// Stands for an unescaped `*` in a pattern. No argument can hold this byte.
constexpr char wildcard = '\0';

struct ShellWord {
  std::string text{};
  bool is_operator = false;
  bool quoted_star = false;
  bool starts_quoted = false;
};

struct ShellWords {
  std::vector<ShellWord> words{};
  bool unclosed_quote = false;
};

enum class ShellText {
  pattern,                 // `*` becomes `wildcard`; only white space parts words
  pattern_with_operators,  // the same, but `|`, `;` and their like are words of their own
  script,                  // with operators, and without comments and here-documents
};

// Splits text into words and removes their quotes. Nothing is expanded.
ShellWords split_shell(std::string_view text, ShellText kind);

// Whether the word after this one is the first of a command.
bool precedes_command(const ShellWord& word);
bool is_assignment(std::string_view word);
// A builtin or keyword that exists as no program.
bool is_shell_only(std::string_view name);
// A builtin that is a program too, which shells never start.
bool is_builtin_and_program(std::string_view name);

std::string_view trimmed(std::string_view text);
// Whether a list of words with a space between them holds this one.
bool is_listed(std::string_view list, std::string_view word);

}  // namespace execgate
