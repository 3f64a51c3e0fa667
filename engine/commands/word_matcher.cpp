#include "engine/commands/word_matcher.hpp"

#include <algorithm>

namespace execgate {
namespace {

using Kind = PatternWord::Kind;

void extend_to_end(Positions& positions) {
  std::fill(std::find(positions.begin(), positions.end(), true), positions.end(), true);
}

void extend_over_skippable(Positions& positions, const Line& line) {
  for (size_t at = 0; at < line.size(); ++at) {
    if (positions[at] && line[at].skippable) positions[at + 1] = true;
  }
}

// A `..` that the pattern spells out before its first star is the author's own.
bool leaves_through_dots(std::string_view path, size_t literal_length) {
  return std::ranges::any_of(split(path, '/'), [&](std::string_view part) {
    return part == ".." && static_cast<size_t>(part.data() - path.data()) + part.size() >= literal_length;
  });
}

Positions after_whole_arguments(const PatternWord& word, const Line& line, const Positions& from) {
  const bool is_path = word.kind == Kind::path || word.kind == Kind::operand;
  Positions to(from.size());
  for (size_t at = 0; at < line.size(); ++at) {
    const auto text = line[at].text;
    to[at + 1] = (from[at] || (is_path && to[at])) &&
                 !(is_path && text.starts_with('-') && word.text[0] != '-') &&
                 glob_matches(word.text, text, wildcard) &&
                 !(is_path && leaves_through_dots(text, word.text.find(wildcard)));
  }
  return to;
}

// The earliest place for each piece between the stars leaves the most places for the rest.
Positions after_spanning(std::string_view glob, const Line& line, const Positions& from) {
  const size_t first = glob.find(wildcard);
  const size_t last = glob.rfind(wildcard);
  Positions to(from.size());
  size_t at = 0;
  while (at < line.size() && !(from[at] && line[at].text.starts_with(glob.substr(0, first)))) ++at;
  size_t offset = first;
  for (const auto piece : split(glob.substr(first, last - first), wildcard)) {
    for (; at < line.size(); ++at, offset = 0) {
      offset = line[at].text.find(piece, offset);
      if (offset != std::string_view::npos) break;
    }
    offset += piece.size();
  }
  for (; at < line.size(); ++at, offset = 0) {
    to[at + 1] = line[at].text.substr(offset).ends_with(glob.substr(last + 1));
  }
  return to;
}

// `dir` is another spelling of `dir/`, which `dir/*` matches.
Positions after_loose_path(std::string_view glob, const Line& line, const Positions& from) {
  Positions to = after_spanning(glob, line, from);
  const auto folder = glob.substr(0, glob.size() - 2);
  if (glob.back() != wildcard || glob[folder.size()] != '/' || folder.empty() || folder.back() == wildcard)
    return to;
  for (size_t at = 0; at < line.size(); ++at) {
    if (from[at] && glob_matches(folder, line[at].text, wildcard)) to[at + 1] = true;
  }
  return to;
}

}  // namespace

Positions positions_after(std::span<const PatternWord> words, const Line& line, Positions from,
                          Strictness strictness) {
  const bool loose = strictness == Strictness::loose;
  for (const PatternWord& word : words) {
    if (std::find(from.begin(), from.end(), true) == from.end()) break;
    extend_over_skippable(from, line);
    if (word.kind == Kind::any && (loose || &word == &words.back())) {
      extend_to_end(from);
    } else if (word.kind == Kind::path && loose) {
      if (&word != words.data()) extend_to_end(from);
      from = after_loose_path(word.text, line, from);
      extend_to_end(from);
    } else if (word.kind == Kind::any || word.kind == Kind::spanning ||
               (word.kind != Kind::literal && loose)) {
      from = after_spanning(word.text, line, from);
    } else {
      from = after_whole_arguments(word, line, from);
    }
  }
  extend_over_skippable(from, line);
  return from;
}

}  // namespace execgate
