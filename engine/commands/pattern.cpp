#include "engine/commands/pattern.hpp"

#include <algorithm>

#include "engine/commands/tool.hpp"
#include "engine/commands/word_matcher.hpp"

namespace execgate {
namespace {

std::string with_home(const ShellWord& word, const std::string& home) {
  for (const std::string_view name : {"~", "$HOME", "${HOME}"}) {
    if (!home.empty() && !word.starts_quoted && is_within(word.text, name)) {
      return home + word.text.substr(name.size());
    }
  }
  return word.text;
}

// `rm *.log` and `git branch -D tmp-*`, but not `git log*`, `npm run test:*` or `ls -l*`.
bool is_operand_glob(const Tool& tool, std::span<const PatternWord> earlier, std::string_view text) {
  const auto plain = text.substr(text.starts_with(wildcard) ? 1 : 0);
  if (plain.starts_with('-')) return false;
  if (plain.size() < text.size() && plain.starts_with('.')) return true;
  if (!tool.is_known())
    return text.size() > 1 &&
           is_listed("- _ .", text.substr(std::max<size_t>(text.find(wildcard), 1) - 1, 1));
  if (!tool.is(ToolEntry::subcommands))
    return !tool.is(ToolEntry::wrapper | ToolEntry::interpreter | ToolEntry::runs_operand |
                    ToolEntry::applets);
  return std::ranges::any_of(earlier, [&](const PatternWord& word) {
    const Section* section = word.text.empty() ? nullptr : tool.section(word.text);
    return section != nullptr && !section->is_group && !section->options_first &&
           !is_listed("stash worktree submodule reflog", word.text);
  });
}

}  // namespace

bool glob_matches(std::string_view glob, std::string_view text, char star) {
  const size_t first = glob.find(star);
  if (first == std::string_view::npos) return glob == text;
  const size_t last = glob.rfind(star);
  if (!text.starts_with(glob.substr(0, first))) return false;
  text.remove_prefix(first);
  for (size_t at = first; at != last;) {
    const size_t next = glob.find(star, at + 1);
    const size_t found = text.find(glob.substr(at + 1, next - at - 1));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + next - at - 1);
    at = next;
  }
  return text.ends_with(glob.substr(last + 1));
}

bool any_glob_matches(std::string_view globs, std::string_view text) {
  return std::ranges::any_of(split(globs, ' '), [&](auto glob) { return glob_matches(glob, text); });
}

std::string clean_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::vector<std::string_view> kept;
  for (const auto part : split(path, '/')) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != "." && !(part == ".." && absolute)) {
      kept.push_back(part);
    }
  }
  std::string out;
  for (const auto part : kept) out.append(absolute || !out.empty() ? "/" : "").append(part);
  return !out.empty() ? out : absolute ? "/" : ".";
}

PatternWord PatternWord::of(std::string text, bool quoted_star) {
  Kind kind = text.size() == 1 ? Kind::any : Kind::spanning;
  if (quoted_star) kind = Kind::confined;
  if (text.find('/') != std::string::npos) kind = Kind::path;
  if (text.find(wildcard) == std::string::npos) kind = Kind::literal;
  return {std::move(text), kind};
}

Line line_of(std::string_view program, Args arguments) {
  Line line;
  line.reserve(arguments.size() + 1);
  line.push_back({program});
  for (const auto& argument : arguments) line.push_back({argument});
  return line;
}

Pattern Pattern::parse(std::string_view text, const PatternBase& base) {
  Pattern pattern;
  const auto words = split_shell(text, ShellText::pattern).words;
  for (const ShellWord& word : words) {
    if (pattern.words.empty() && &word != &words.back() && is_assignment(word.text)) {
      pattern.assignments.push_back(word.text);
    } else {
      pattern.words.push_back(PatternWord::of(with_home(word, base.home), word.quoted_star));
    }
  }
  if (pattern.words.empty()) pattern.words.push_back(PatternWord::of(""));
  std::string& program = pattern.words[0].text;
  if (program.find('/') != std::string::npos && program[0] != wildcard) {
    program = clean_path(program[0] == '/' ? program : base.workspace + "/" + program);
  }
  for (size_t at = 1; at < pattern.words.size(); ++at) {
    PatternWord& word = pattern.words[at];
    if (word.kind == PatternWord::Kind::spanning &&
        is_operand_glob(Tool::named(base_name(program)), std::span(pattern.words).subspan(1, at - 1),
                        word.text))
      word.kind = PatternWord::Kind::operand;
  }
  // As in `git*`, the last star of `bin/*` goes on into the arguments.
  if (pattern.words.size() == 1 && pattern.words[0].kind == PatternWord::Kind::path &&
      program.ends_with(wildcard))
    pattern.words.push_back(PatternWord::of({wildcard}));
  return pattern;
}

size_t Pattern::literal_words() const {
  const auto starred = [](const PatternWord& word) { return word.kind != PatternWord::Kind::literal; };
  return static_cast<size_t>(std::ranges::find_if(words, starred) - words.begin());
}

bool matches(std::span<const PatternWord> words, const Line& line, Strictness strictness) {
  // Most patterns are literal words and perhaps a last star, and need no table of positions.
  size_t at = 0;
  for (; at < words.size() && at < line.size(); ++at) {
    if (words[at].kind != PatternWord::Kind::literal || line[at].skippable) break;
    if (words[at].text != line[at].text) return false;
  }
  if (at + 1 == words.size() && words[at].kind == PatternWord::Kind::any) return true;
  if (at == line.size() && at == words.size()) return true;
  Positions start(line.size() + 1);
  start[0] = true;
  return positions_after(words, line, std::move(start), strictness).back();
}

std::string as_pattern_word(std::string_view word) {
  if (word.find('*') == std::string_view::npos) return shell_quoted(word);
  std::string out = "\"";
  for (const char c : word)
    out.append(std::string_view("\"\\$`*").find(c) == std::string_view::npos ? "" : "\\") += c;
  return out + "\"";
}

}  // namespace execgate
