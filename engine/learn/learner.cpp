#include "engine/learn/learner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/environment.hpp"
#include "engine/commands/pattern.hpp"
#include "engine/commands/prefix.hpp"
#include "engine/learn/target_line.hpp"
#include "engine/policy/policy_text.hpp"

namespace execgate {
namespace {

constexpr size_t max_readable_word = 100;
constexpr size_t max_exact_lines = 2;

bool is_readable(std::string_view word) {
  return word.size() <= max_readable_word && printable(word) == word;
}

Words common_start(const std::set<Words>& lines) {
  const Words& first = *lines.begin();
  Words start(first.begin(), std::ranges::mismatch(first, *lines.rbegin()).in1);
  if (start.back() != "*") start.emplace_back("*");
  return start;
}

Setting learned_setting(const Setting& base, Decision unless_denied) {
  return {base.layer && base.decision == Decision::deny ? Decision::deny : unless_denied};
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

std::vector<CommandRule> Learner::command_rules() const {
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
  return rules;
}

std::vector<Entry> Learner::host_rules() const {
  std::vector<Entry> entries;
  std::ranges::copy_if(base_.allow_network, std::back_inserter(entries),
                       [&](const Entry& entry) { return used_rules_.contains(entry.text); });
  for (const std::string& host : hosts_) entries.push_back({host});
  return entries;
}

std::string Learner::policy_text() const {
  Policy learned = base_;
  learned.allow = command_rules();
  learned.ask.clear();
  learned.allow_network = host_rules();
  learned.http_allow = requests_.rules();
  learned.http_ask.clear();
  learned.file_write = learned_setting(base_.file_write, Decision::allow);
  learned.network = learned_setting(base_.network, Decision::ask);
  learned.fallback = learned_setting(base_.fallback, Decision::ask);
  return run_policy_text(learned);
}

}  // namespace execgate
