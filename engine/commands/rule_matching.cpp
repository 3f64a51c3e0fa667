#include "engine/commands/rule_matching.hpp"

#include <algorithm>

#include "engine/commands/hosts.hpp"
#include "engine/commands/launching.hpp"

namespace execgate {
namespace {

bool has_slash(std::string_view text) {
  return text.find('/') != std::string_view::npos;
}

bool any_fits(Args globs, Args entries) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return std::ranges::any_of(entries,
                               [&](const auto& entry) { return glob_matches(glob, entry, wildcard); });
  });
}

bool has_assignments(const Pattern& pattern, const Environment* environment) {
  return std::ranges::all_of(pattern.assignments, [&](const std::string& wanted) {
    return environment != nullptr && any_fits({&wanted, 1}, environment->entries());
  });
}

bool fits_strictly(const TrueReading& command, const Pattern& pattern, Line& line) {
  if (pattern.is_everything() && pattern.assignments.empty()) return true;
  const auto is_named = [&](const std::string& entry) { return any_fits(pattern.assignments, {&entry, 1}); };
  if (!std::ranges::all_of(command.changed_variables, is_named) ||
      !has_assignments(pattern, command.environment)) {
    return false;
  }
  const auto fits_as = [&](std::string_view program) {
    line[0].text = program;
    return matches(pattern.words, line, Strictness::strict);
  };
  const PatternWord& program = pattern.words[0];
  const auto is_alias = [&](const std::string& alias) {
    return matches(pattern.words, {{alias}}, Strictness::strict);
  };
  if (!command.name.empty() && (fits_as(command.name) || std::ranges::any_of(command.aliases, is_alias)))
    return true;
  const bool takes_path =
      has_slash(program.text) || (command.name.empty() && program.kind == PatternWord::Kind::any);
  return takes_path && std::ranges::any_of(command.paths, fits_as);
}

// One reading, with each form that rules are matched against made when the first rule needs it.
class LooseSubject {
 public:
  LooseSubject(const Reading& reading, const Folders& folders) : reading_(reading), folders_(folders) {}

  bool fits_named(const IndexedRule& rule, std::string_view name) {
    if (line_.empty()) line_ = line_of("", reading_.arguments);
    line_[0].text = name;
    if (matches(rule.pattern().words, line_, Strictness::loose)) return true;
    return rule.flag_pattern().matches(spellings(rule.flag_pattern().tool()));
  }

  std::vector<const IndexedRule*> candidates(const RuleIndex& index, std::string_view name) {
    const RuleIndex::Rules all = index.naming(name);
    const WordIndex* by_word = index.by_word(name, Strictness::loose);
    if (by_word == nullptr) return {all.begin(), all.end()};
    auto words = spellings(all[0]->flag_pattern().tool()).operands();
    words.insert(words.end(), reading_.arguments.begin(), reading_.arguments.end());
    return by_word->candidates(words);
  }

  // A pattern for any program must not take a shell's text for arguments.
  bool fits_starred(const Pattern& pattern) {
    if (starred_lines_.empty()) make_starred_lines();
    for (Line& line : starred_lines_) {
      for (const std::string& name : reading_.names) {
        if (name.starts_with('/') && !has_slash(pattern.words[0].text)) continue;
        line[0].text = name;
        if (matches(pattern.words, line, Strictness::loose)) return true;
      }
    }
    return false;
  }

  // Null where the reading is no `sh -c`.
  const ShellScript* script() {
    if (!script_ && shell_text_at()) script_.emplace(reading_.arguments[*shell_text_at()]);
    return script_ ? &*script_ : nullptr;
  }

 private:
  const Spellings& spellings(const Tool& tool) {
    return spellings_.try_emplace(&tool, tool, reading_.arguments, folders_).first->second;
  }

  std::optional<size_t> shell_text_at() const {
    for (const std::string& name : reading_.names) {
      const auto carrier = as_carrier(Tool::named(name), reading_.arguments);
      if (carrier && carrier->is_shell && carrier->command_at != Carrier::unwritten)
        return carrier->command_at;
    }
    return std::nullopt;
  }

  void make_starred_lines() {
    for (const auto& argument : reading_.arguments)
      bare_urls_.push_back(without_scheme_and_user(argument, false));
    starred_lines_ = {line_of("", reading_.arguments)};
    if (!std::ranges::equal(bare_urls_, reading_.arguments))
      starred_lines_.push_back(line_of("", bare_urls_));
    if (const auto text_at = shell_text_at()) {
      for (Line& line : starred_lines_) line[*text_at + 1].text = "";
    }
  }

  const Reading& reading_;
  const Folders& folders_;
  Line line_;
  std::map<const Tool*, Spellings> spellings_;
  Words bare_urls_;
  std::vector<Line> starred_lines_;
  std::optional<ShellScript> script_;
};

}  // namespace

bool TrueReading::matches(const Pattern& pattern) const {
  Line line = line_of("", arguments);
  return fits_strictly(*this, pattern, line);
}

std::vector<std::pair<const CommandRule*, size_t>> strict_matches(const RuleIndex& index,
                                                                  const TrueReading& command) {
  std::vector<std::pair<const CommandRule*, size_t>> found;
  Line line;
  const auto try_all = [&](RuleIndex::Rules rules) {
    if (!rules.empty() && line.empty()) line = line_of("", command.arguments);
    for (const IndexedRule* rule : rules) {
      if (fits_strictly(command, rule->pattern(), line))
        found.emplace_back(&rule->source(), rule->pattern().literal_words());
    }
  };
  const auto try_naming = [&](std::string_view program) {
    const WordIndex* by_word = index.by_word(program, Strictness::strict);
    if (by_word == nullptr) return try_all(index.naming(program));
    try_all(by_word->candidates(
        std::vector<std::string_view>(command.arguments.begin(), command.arguments.end())));
  };
  try_naming(command.name);
  for (const auto& path : command.paths) try_naming(path);
  try_all(index.starred());
  // A star could swallow `; anything`, so shell text is allowed only letter for letter.
  for (const auto& shell_rule : index.with_shell_syntax()) {
    if (command.shell_text && command.changed_variables.empty() &&
        trimmed(*command.shell_text) == shell_rule.rule->text()) {
      found.emplace_back(&shell_rule.rule->source(), command.arguments.size() + 1);
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<LooseMatch> loose_matches(const RuleIndex& index, std::span<const Reading> readings,
                                      const Environment* environment, const Folders& folders) {
  std::vector<LooseMatch> found;
  for (const Reading& reading : readings) {
    LooseSubject subject(reading, folders);
    const auto add_if = [&](bool fits, const IndexedRule* rule, std::string_view name) {
      if (fits && has_assignments(rule->pattern(), environment))
        found.push_back({&rule->source(), &reading, name});
    };
    for (const std::string& name : reading.names) {
      for (const IndexedRule* rule : subject.candidates(index, name))
        add_if(subject.fits_named(*rule, name), rule, name);
    }
    for (const IndexedRule* rule : index.starred())
      add_if(subject.fits_starred(rule->pattern()), rule, reading.names[0]);
    const ShellScript* script = index.with_shell_syntax().empty() ? nullptr : subject.script();
    for (const auto& [rule, words] : index.with_shell_syntax()) {
      if (script != nullptr && script->contains(words))
        found.push_back({&rule->source(), &reading, reading.names[0], true});
    }
  }
  std::ranges::sort(found, {}, [](const LooseMatch& match) { return std::pair(match.rule, match.reading); });
  return found;
}

}  // namespace execgate
