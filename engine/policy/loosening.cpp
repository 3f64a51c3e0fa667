#include "engine/policy/loosening.hpp"

#include <set>

#include "engine/policy/policy_keys.hpp"
#include "engine/policy/request_checks.hpp"
#include "engine/policy/rule_text.hpp"

namespace execgate {
namespace {

using RuleTexts = std::set<std::string>;

template <typename Rules, typename Text>
RuleTexts texts_of(const Rules& rules, Text text_of) {
  RuleTexts texts;
  for (const auto& rule : rules) texts.insert(text_of(rule));
  return texts;
}

std::string effect_of(CommandRule rule) {
  rule.reason.clear();
  return rule_json(rule);
}

RuleTexts united(RuleTexts some, RuleTexts others) {
  some.merge(others);
  return some;
}

class Comparison {
 public:
  Comparison(const PolicyFile& before, const PolicyFile& after) : before_(before), after_(after) {}

  Words lines() && {
    for (const SettingKey& key : setting_keys) compare_setting(key);
    compare_commands(before_.rules, after_.rules);
    for (const EntryList& list : entry_lists) {
      compared_.insert(list.key);
      if (list.kind == EntryList::Kind::request) continue;
      const auto text = [](const Entry& entry) { return json_string(entry.text); };
      const RuleTexts old = texts_of(before_.rules.*list.entries, text),
                      now = texts_of(after_.rules.*list.entries, text);
      if (list.decision != Decision::allow) note_missing('-', list.key, old, now);
      if (list.decision != Decision::deny) note_missing('+', list.key, now, old);
    }
    for (const auto& [sign, key, rule] : request_loosenings(before_.rules, after_.rules))
      lines_.push_back(fmt::format("{} {}: {}", sign, key, printable(json_string(rule))));
    for (const Requirement& requirement : requirements) {
      compared_.insert(requirement.key);
      if (before_.states(requirement.key) && !after_.states(requirement.key))
        lines_.push_back(fmt::format("- {}: {}", requirement.key, json_string(requirement.value)));
    }
    // An alias can widen an allow rule, and a lost one narrows a deny rule.
    note_all_changes("scripts", &Policy::scripts, [](const auto& script) {
      return json_string(script.first) + ": " + json_string(script.second);
    });
    note_all_changes("credentials", &Policy::credentials,
                     [](const CredentialRule& rule) { return rule_json(rule); });
    note_changes_of_other_keys();
    return std::move(lines_);
  }

 private:
  // Fails closed: where nothing above knows which way a key tightens, any change of it may loosen.
  void note_changes_of_other_keys() {
    std::map<std::string_view, std::array<std::string_view, 2>> values;
    for (const auto& [key, value] : before_.stated) values[key][0] = value;
    for (const auto& [key, value] : after_.stated) values[key][1] = value;
    for (const auto& [key, value] : values) {
      if (!compared_.contains(key) && value[0] != value[1])
        lines_.push_back(fmt::format("~ {}: changed", key));
    }
  }

  void note_missing(char sign, std::string_view key, const RuleTexts& these, const RuleTexts& from) {
    compared_.insert(key);
    for (const std::string& text : these) {
      if (!from.contains(text)) lines_.push_back(fmt::format("{} {}: {}", sign, key, printable(text)));
    }
  }

  template <typename Rules, typename Text>
  void note_all_changes(std::string_view key, Rules Policy::* rules, Text text_of) {
    const RuleTexts old = texts_of(before_.rules.*rules, text_of),
                    now = texts_of(after_.rules.*rules, text_of);
    note_missing('-', key, old, now);
    note_missing('+', key, now, old);
  }

  // What an omitted setting means depends on the run's other files, so it is taken at its worst.
  void compare_setting(const SettingKey& key) {
    compared_.insert(key.key);
    const auto stated = [&](const PolicyFile& file) {
      return file.states(key.key) ? std::optional((file.rules.*key.setting).decision) : std::nullopt;
    };
    const auto old = stated(before_), now = stated(after_);
    if (old == now) return;
    const Decision implied = key.setting == &Policy::fallback ? Decision::ask : Decision::deny;
    if (now.value_or(Decision::allow) >= old.value_or(implied)) return;
    lines_.push_back(fmt::format("~ {}: {} -> {}", key.key, old ? name_of(*old) : "omitted",
                                 now ? name_of(*now) : "omitted"));
  }

  void compare_commands(const Policy& old, const Policy& now) {
    const auto effects = [](const std::vector<CommandRule>& rules) { return texts_of(rules, effect_of); };
    note_missing('-', "commands.deny", effects(old.deny), effects(now.deny));
    note_missing('-', "commands.ask", effects(old.ask), united(effects(now.ask), effects(now.deny)));
    note_missing('+', "commands.allow", effects(now.allow), effects(old.allow));
    // A new ask rule softens `default: deny`, which another file may say where this one is silent.
    if (!after_.states("default") || now.fallback.decision == Decision::deny) {
      note_missing('+', "commands.ask", effects(now.ask), united(effects(old.ask), effects(old.allow)));
    }
    // Without such a rule, a broader allow would pass a grant.
    RuleTexts withholding;
    for (const CommandRule& rule : old.allow) {
      if (rule.judge_children) withholding.insert(effect_of(rule));
    }
    note_missing('-', "commands.allow", withholding, effects(now.allow));
  }

  const PolicyFile& before_;
  const PolicyFile& after_;
  std::set<std::string_view> compared_;
  Words lines_;
};

}  // namespace

Words loosenings(const PolicyFile& before, const PolicyFile& after) {
  return Comparison(before, after).lines();
}

}  // namespace execgate
