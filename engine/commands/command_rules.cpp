#include "engine/commands/command_rules.hpp"

#include <algorithm>

#include "engine/commands/harmless.hpp"
#include "engine/commands/plumbing.hpp"

namespace execgate {
namespace {

ScriptAliases both_ways(const auto& scripts, ScriptAliases aliases = {}) {
  for (const auto& [name, command] : scripts) {
    aliases.emplace(trimmed(name), trimmed(command));
    aliases.emplace(trimmed(command), trimmed(name));
  }
  return aliases;
}

Words words_of(std::string_view text) {
  Words words;
  for (auto& word : split_shell(text, ShellText::script).words) words.push_back(std::move(word.text));
  return words;
}

bool names_whole_program(const CommandRule& rule, std::string_view name) {
  const Words words = words_of(rule.match);
  return words == Words{"*"} ||
         (words.size() == 2 && words[1] == "*" && base_name(words[0]) == base_name(name));
}

Ruling ruling_of(Decision decision, const LooseMatch& match, const Exec& exec) {
  Ruling ruling{decision, Basis::rule, match.rule->match, match.rule->layer, match.rule->reason};
  const Reading& reading = *match.reading;
  if (match.name != exec.name || reading.arguments.data() != exec.arguments.data()) {
    ruling.reading =
        shell_quoted(match.name) + (reading.arguments.empty() ? "" : " ") + shell_line(reading.arguments);
  }
  return ruling;
}

}  // namespace

CommandRules::CommandRules(const Policy& policy, PatternBase base)
    : base_(std::move(base)),
      aliases_(both_ways(policy.scripts)),
      aliases_that_tighten_(both_ways(policy.overruled_scripts, aliases_)),
      allow_(policy.allow, aliases_, base_),
      ask_(policy.ask, aliases_that_tighten_, base_),
      deny_(policy.deny, aliases_that_tighten_, base_) {
  for (const auto& [from, to] : aliases_that_tighten_) {
    Script script{words_of(from), words_of(to)};
    if (!script.from.empty() && !script.to.empty())
      scripts_.emplace(std::string(script.from[0]), std::move(script));
  }
}

TrueReading CommandRules::true_reading(const Exec& exec, Args changed_variables, bool with_paths) const {
  TrueReading reading{.name = exec.genuine || (exec.honest && exec.command.program.is_projects_own)
                                  ? std::string(exec.name)
                                  : "",
                      .arguments = exec.arguments,
                      .environment = &exec.command.environment,
                      .changed_variables = changed_variables,
                      .shell_text = exec.shell_text()};
  const Program& program = exec.command.program;
  if (exec.genuine && scripts_.contains(exec.name)) {
    const std::string line = join(std::array{reading.name, join(exec.arguments, " ")}, " ");
    const bool is_plain =
        std::ranges::none_of(exec.arguments, [](const auto& word) { return word.find(' ') != word.npos; });
    for (auto [at, end] = aliases_.equal_range(trimmed(line)); is_plain && at != end; ++at) {
      if (at->second.find(' ') == std::string_view::npos) reading.aliases.emplace_back(at->second);
    }
  }
  if (!exec.honest || exec.built_in != nullptr) return reading;
  reading.paths = {program.path};
  // A link of the agent's making could change what a binary does, by its name or its folder.
  const bool is_same_program =
      !program.shebang.empty() || (exec.genuine && base_name(program.real_path) == exec.name);
  if (program.real_path != program.path && is_same_program) {
    reading.paths.push_back(program.real_path);
  }
  if (with_paths && !program.is_dynamic_loader && program.path.find("/../") != std::string::npos) {
    std::string cleaned = clean_path(program.path);
    const auto same = exec.finder.inspect(cleaned);
    if (same && same->real_path == program.real_path) reading.paths.push_back(std::move(cleaned));
  }
  return reading;
}

AllowMatch CommandRules::allowance(const Exec& exec) const {
  AllowMatch allowance;
  if (allow_.empty()) return allowance;
  allowance.is_look_alike =
      !exec.genuine && !exec.command.program.is_projects_own && !allow_.naming(exec.name).empty();
  const auto reading = true_reading(exec, exec.changed_variables, allow_.names_paths());
  for (const auto& [rule, literal_words] : strict_matches(allow_, reading)) {
    if (allowance.rule == nullptr) allowance.rule = rule;
    allowance.spelled_out = std::max(allowance.spelled_out, std::max<size_t>(literal_words, 1) - 1);
    allowance.judge_children |= rule->judge_children;
    allowance.names_program |= literal_words > 0;
    allowance.network.insert(allowance.network.end(), rule->network.begin(), rule->network.end());
  }
  return allowance;
}

std::vector<Reading> CommandRules::readings_with_scripts(const Exec& exec) const {
  std::vector<Reading> readings = exec.readings().all();
  for (const Reading& reading : exec.readings().all()) {
    for (const std::string& name : reading.names) {
      for (auto [at, end] = scripts_.equal_range(name); at != end; ++at) {
        const auto& [from, to] = at->second;
        if (std::ranges::equal(Args(from).subspan(1), reading.arguments))
          readings.push_back({{to[0]}, Args(to).subspan(1)});
      }
    }
  }
  return readings;
}

bool CommandRules::excepts(const CommandRule& rule, const TrueReading& command) const {
  return std::ranges::any_of(rule.except, [&](const std::string& text) {
    return std::ranges::any_of(with_script_aliases(text, aliases_), [&](std::string_view form) {
      return command.matches(Pattern::parse(form, base_));
    });
  });
}

Restriction CommandRules::restriction(const Exec& exec, const Inherited& inherited,
                                      bool is_housekeeping) const {
  Restriction out;
  if (deny_.empty() && ask_.empty()) return out;
  const std::vector<Reading> with_scripts =
      scripts_.empty() ? std::vector<Reading>() : readings_with_scripts(exec);
  const std::vector<Reading>& readings = scripts_.empty() ? exec.readings().all() : with_scripts;
  // Under a grant, the other variables are the granted command's own doing.
  const bool covered = inherited.by == Basis::grant;
  const Words changed = covered ? exec.changed_loader_variables() : exec.changed_variables;
  const bool is_tools_own = is_plumbing(exec);
  if (inherited.continues_origin) out.decided_rules = exec.caller.origin->decided_rules;
  for (const auto& [decision, index] : {std::pair(Decision::deny, &deny_), std::pair(Decision::ask, &ask_)}) {
    for (const auto& match :
         loose_matches(*index, readings, &exec.command.environment, {exec.command.cwd, base_.workspace})) {
      const CommandRule& rule = *match.rule;
      if (rule.direct_only && (covered || match.reading->is_interpreter)) continue;
      if (is_housekeeping && match.has_shell_syntax) continue;
      if (is_tools_own && !names_whole_program(rule, match.name)) continue;
      std::string id = rule.id(decision);
      if (std::ranges::count(out.decided_rules, id) > 0) continue;
      if (rule.unless_harmless &&
          (is_housekeeping || is_harmless(exec, match.name, match.reading->arguments)))
        continue;
      out.decided_rules.push_back(std::move(id));
      if (out.ruling || (!rule.except.empty() && excepts(rule, true_reading(exec, changed, true)))) continue;
      out.ruling = ruling_of(decision, match, exec);
      if (decision == Decision::deny) return out;
    }
  }
  if (!out.ruling) return out;
  const auto reading = true_reading(exec, changed, true);
  out.may_soften = std::ranges::any_of(strict_matches(ask_, reading), [&](const auto& match) {
    return !match.first->only_tightens && !excepts(*match.first, reading);
  });
  return out;
}

Words CommandRules::restricted_programs() const {
  Words names = deny_.programs();
  std::ranges::move(ask_.programs(), std::back_inserter(names));
  return names;
}

Words CommandRules::allowed_programs() const {
  Words names = allow_.programs();
  std::erase_if(names, [](const std::string& name) { return name.starts_with('/'); });
  return names;
}

}  // namespace execgate
