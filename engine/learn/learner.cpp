#include "engine/learn/learner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/environment.hpp"
#include "engine/commands/prefix.hpp"
#include "engine/learn/target_line.hpp"
#include "engine/policy/policy_keys.hpp"
#include "engine/policy/rule_text.hpp"

namespace execgate {
namespace {

constexpr size_t max_readable_word = 100;
constexpr size_t max_exact_lines = 2;

std::string as_pattern_word(std::string_view word) {
  if (word.find('*') == std::string_view::npos) return shell_quoted(word);
  std::string out = "\"";
  for (const char c : word)
    out.append(std::string_view("\"\\$`*").find(c) == std::string_view::npos ? "" : "\\") += c;
  return out + "\"";
}

bool is_readable(std::string_view word) {
  return word.size() <= max_readable_word && printable(word) == word;
}

Words common_start(const std::set<Words>& lines) {
  const Words& first = *lines.begin();
  Words start(first.begin(), std::ranges::mismatch(first, *lines.rbegin()).in1);
  if (start.back() != "*") start.emplace_back("*");
  return start;
}

Words run_layer(const std::vector<Entry>& entries) {
  Words texts;
  for (const Entry& entry : entries) {
    if (entry.layer == Layer::run) texts.push_back(json_string(entry.text));
  }
  return texts;
}

Words run_layer(const auto& rules) {
  Words texts;
  for (const auto& rule : rules) {
    if (rule.layer == Layer::run) texts.push_back(rule_json(rule));
  }
  return texts;
}

// Adds nothing for no items. They share a line where they fit.
void add_member(Words& members, std::string_view key, const Words& items, std::string_view brackets,
                size_t depth) {
  if (items.empty()) return;
  const std::string indent = "\n" + std::string(2 * depth + 2, ' ');
  const std::string line = join(items, ", ");
  const bool fits = line.size() < 80 && line.find('\n') == std::string::npos;
  const std::string_view pad = brackets[0] == '{' ? " " : "";
  const std::string body = fits ? fmt::format("{0}{1}{0}", pad, line)
                                : indent + join(items, "," + indent) + indent.substr(0, indent.size() - 2);
  members.push_back(fmt::format("\"{}\": {}{}{}", key, brackets[0], body, brackets[1]));
}

std::string setting(std::string_view key, const Setting& base, Decision unless_denied) {
  const bool denies = base.layer && base.decision == Decision::deny;
  return fmt::format(R"("{}": "{}")", key, name_of(denies ? Decision::deny : unless_denied));
}

}  // namespace

void Learner::add_command(std::string_view target, std::string_view rule) {
  if (!rule.empty()) return void(used_rules_.emplace(rule));
  const TargetLine line = TargetLine::parse(target);
  Words words;
  for (const std::string& entry : line.variables) {
    const auto value = Environment::value_of(entry);
    words.push_back(
        fmt::format("{}={}", Environment::name_of(entry), is_readable(value) ? as_pattern_word(value) : "*"));
  }
  std::string program = line.started_as.starts_with('/') ? line.started_as : line.program;
  if (is_within(program, workspace_) && workspace_ != "/") program = "." + program.substr(workspace_.size());
  words.push_back(as_pattern_word(program));
  const size_t telling = words.size() + telling_arguments(line.program, line.arguments);
  const bool is_exact = needs_exact_rule(line.program);
  for (const std::string& argument : line.arguments) {
    if (is_exact) {
      words.push_back(printable(argument) == argument ? as_pattern_word(argument) : R"("*")");
      continue;
    }
    words.push_back(is_readable(argument) ? as_pattern_word(argument) : "*");
    if (words.back() == "*") break;
  }
  lines_[Words(words.begin(), words.begin() + static_cast<ptrdiff_t>(std::min(telling, words.size())))]
      .insert(words);
}

void Learner::add_host(std::string_view target, std::string_view rule) {
  if (!rule.empty()) return void(used_rules_.emplace(rule));
  if (target.starts_with("127.0.0.1:") || target.starts_with("[::1]:")) {
    return void(hosts_.insert("localhost" + std::string(target.substr(target.rfind(':')))));
  }
  const bool is_web_port = target.ends_with(":443") || target.ends_with(":80");
  hosts_.emplace(is_web_port && !target.starts_with("localhost:") && !target.starts_with('[')
                     ? target.substr(0, target.rfind(':'))
                     : target);
}

Words Learner::command_rules() const {
  std::vector<CommandRule> rules;
  std::ranges::copy_if(base_.allow, std::back_inserter(rules),
                       [&](const CommandRule& rule) { return used_rules_.contains(rule.match); });
  for (const auto& [start, lines] : lines_) {
    if (lines.size() > max_exact_lines) {
      rules.push_back({.match = join(common_start(lines), " ")});
    } else {
      for (const Words& line : lines) rules.push_back({.match = join(line, " ")});
    }
  }
  return run_layer(rules);
}

Words Learner::host_rules() const {
  std::vector<Entry> entries;
  std::ranges::copy_if(base_.allow_network, std::back_inserter(entries),
                       [&](const Entry& entry) { return used_rules_.contains(entry.text); });
  for (const std::string& host : hosts_) entries.push_back({host});
  return run_layer(entries);
}

std::string Learner::policy_text() const {
  Words commands;
  add_member(commands, "allow", command_rules(), "[]", 2);
  add_member(commands, "deny", run_layer(base_.deny), "[]", 2);
  Words scripts;
  for (const auto& [name, command] : base_.scripts)
    scripts.push_back(json_string(name) + ": " + json_string(command));

  Words members;
  add_member(members, "commands", commands, "{}", 1);
  add_member(members, "capabilities",
             {setting("fileWrite", base_.file_write, Decision::allow),
              setting("network", base_.network, Decision::ask)},
             "{}", 1);
  members.push_back(setting("default", base_.fallback, Decision::ask));
  add_member(members, "scripts", scripts, "{}", 1);
  std::map<std::string_view, Words> sections;
  for (const EntryList& list : entry_lists) {
    const Words rules =
        list.entries == &Policy::allow_network ? host_rules() : run_layer(base_.*list.entries);
    const auto parts = split(list.key, '.');
    add_member(parts.size() == 1 ? members : sections[parts[0]], parts.back(), rules, "[]", parts.size());
  }
  for (const auto& [name, lists] : sections) add_member(members, name, lists, "{}", 1);
  for (const Requirement& requirement : requirements) {
    if (base_.*requirement.is_required)
      members.push_back(json_string(requirement.key) + ": " + json_string(requirement.value));
  }
  add_member(members, "credentials", run_layer(base_.credentials), "[]", 1);
  return "{\n  " + join(members, ",\n  ") + "\n}\n";
}

}  // namespace execgate
