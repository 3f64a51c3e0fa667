#include "engine/policy/layers.hpp"
#include "engine/policy/policy_edit.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/live_runs.hpp"
#include "launcher/cli/policy_subcommands.hpp"
#include "launcher/state/policy_loader.hpp"
#include "launcher/state/policy_writer.hpp"
#include "launcher/state/saved_approvals.hpp"

namespace execgate {
namespace {

// `policy DECISION KIND` adds to the key; `policy rm KIND` removes from every key of the kind.
struct EditableList {
  std::string_view kind;
  Decision decision;
  std::string_view key;
};

constexpr auto editable_lists = [] {
  std::array<EditableList, std::size(command_lists) + std::size(entry_lists)> lists{};
  size_t count = 0;
  for (const CommandList& list : command_lists) lists.at(count++) = {"command", list.decision, list.key};
  for (const EntryList& list : entry_lists) lists.at(count++) = {list.noun, list.decision, list.key};
  return lists;
}();

std::string removable_kinds() {
  Words kinds;
  for (const EditableList& list : editable_lists) {
    if (std::ranges::count(kinds, list.kind) == 0) kinds.emplace_back(list.kind);
  }
  return join(kinds, ", ") + " or approval";
}

const EntryList* entry_list_of(std::string_view key) {
  const auto* list = std::ranges::find(entry_lists, key, &EntryList::key);
  return list == std::end(entry_lists) ? nullptr : list;
}

// The rule must outlast the current folder, so it does not lead through it to a folder above.
Result<std::string> entry_from_here(std::string word, const EntryList& list) {
  Surroundings here{.workspace = TRY(real_path("."))};
  while (is_within(word, "..")) {
    here.workspace = TRY(real_path(path_in(here.workspace, "..")));
    word.erase(0, word.find_first_not_of('/', 2));
  }
  return literal_entry(TRY(expand_entry(word.empty() ? "." : word, list, "", here)).text);
}

// The rules that the typed words stand for. A relative path means here, not in every later workspace, unless
// it is a pattern for any depth.
Result<Words> typed_rules(const EditableList& target, const Words& typed) {
  const EntryList* list = entry_list_of(target.key);
  const bool are_requests = list != nullptr && list->kind == EntryList::Kind::request;
  if (are_requests && typed.size() == 2 && typed[0].find(' ') == std::string::npos)
    return Words{join(typed, " ")};
  if (are_requests && !typed.empty()) return typed;
  if (list == nullptr && typed.size() > 1)
    return fail("a command pattern is one argument; quote it: {}", shell_quoted(join(typed, " ")));
  Words rules;
  for (const std::string& word : typed) {
    if (list != nullptr && !list->holds_paths()) {
      for (const std::string_view host : split(word, ',')) rules.emplace_back(host);
    } else if (list != nullptr && !word.empty() && word.find_first_of("/~") != 0 &&
               !word.starts_with("**/") && word.find('$') == std::string::npos) {
      rules.push_back(TRY(entry_from_here(word, *list)));
    } else {
      rules.push_back(word);
    }
  }
  if (rules.empty()) return fail("name the rule, as in: execgate policy allow network example.com");
  return rules;
}

Result<> check_typed_rule(const EditableList& target, const std::string& rule) {
  if (printable(rule) != rule)
    return fail("{}: it holds an invisible character or is not UTF-8", excerpt(rule));
  const EntryList* list = entry_list_of(target.key);
  const Result<> checked =
      list == nullptr ? check_command_pattern(rule) : check_entry(rule, *list, Layer::machine);
  if (!checked) return fail("{}: {}", excerpt(rule), printable(checked.error().message));
  return {};
}

void report_lack_of_effect(const EditableList& target, const Places& places) {
  std::vector<ListedRule> listing;
  const auto loaded = load_policy({}, {}, places, &listing);
  if (!loaded) return report("warning: " + loaded.error().message);
  for (const std::string& warning : loaded->warnings) report("warning: " + warning);
  for (const ListedRule& rule : listing) {
    if (rule.layer != Layer::machine || rule.key != target.key || rule.inactive.empty()) continue;
    report(fmt::format("warning: {} {} is inactive: {}", rule.key, excerpt(rule.text), rule.inactive));
  }
}

Result<int> add_machine_rules(Decision decision, const Arguments& arguments) {
  const EditableList& target = *std::ranges::find_if(editable_lists, [&](const EditableList& list) {
    return list.kind == arguments.one("KIND") && list.decision == decision;
  });
  const Words rules = TRY(typed_rules(target, arguments.all("RULE")));
  for (const std::string& rule : rules) TRY(check_typed_rule(target, rule));
  const Places places = TRY(Places::find());
  const std::string path = machine_policy_path(places);
  std::string outcome;
  TRY(change_policy_file(path, [&](const std::optional<std::string>& before) -> Result<std::string> {
    std::string text = before.value_or("{\n  \"version\": 1\n}\n");
    TRY(parse_policy(path, text, Layer::machine));
    for (const std::string& rule : rules) {
      const JsonDocument policy = TRY(JsonDocument::parse(path, text));
      const JsonValue* present = find_rule(policy, target.key, rule);
      // A rule object may say less than its bare pattern.
      const bool is_new = present == nullptr || present->type == JsonValue::Type::object;
      outcome += fmt::format("{} {} {} {} {}\n", is_new ? "added" : "already", target.key, excerpt(rule),
                             is_new ? "to" : "in", printable(path));
      if (is_new) text = with_rule(policy, target.key, rule);
    }
    return text;
  }));
  TRY(write_all(STDOUT_FILENO, outcome));
  report_lack_of_effect(target, places);
  reload_live_runs();
  return 0;
}

// Tells `outcome` of each item as it was written, so that nothing in a rule object goes unseen.
Result<bool> remove_from_text(const std::string& path, std::string_view key, const std::string& rule,
                              std::string& text, std::string& outcome) {
  for (bool removed = false;; removed = true) {
    const JsonDocument policy = TRY(JsonDocument::parse(path, text));
    const JsonValue* item = find_rule(policy, key, rule);
    if (item == nullptr) return removed;
    outcome +=
        fmt::format("removed {} {} from {}\n", key,
                    printable(policy.text.substr(item->begin, item->end - item->begin)), printable(path));
    text = without_rule(policy, key, *item);
  }
}

Result<std::string> remove_machine_rules(const std::string& kind, const Words& typed, const Places& places) {
  const auto* first = std::ranges::find(editable_lists, kind, &EditableList::kind);
  if (first == std::end(editable_lists)) return fail("KIND is {}, not {}", removable_kinds(), excerpt(kind));
  const Words rules = TRY(typed_rules(*first, typed));
  const std::string path = machine_policy_path(places);
  std::string outcome;
  TRY(change_policy_file(path, [&](const std::optional<std::string>& before) -> Result<std::string> {
    std::string text = before.value_or("{}");
    TRY(parse_policy(path, text, Layer::machine));
    for (size_t i = 0; i < rules.size(); ++i) {
      bool removed = false;
      for (const EditableList& list : editable_lists) {
        if (list.kind != kind) continue;
        removed |= TRY(remove_from_text(path, list.key, rules[i], text, outcome));
        // The shell has expanded the `~` that `policy ls` shows.
        if (is_within(rules[i], places.home))
          removed |=
              TRY(remove_from_text(path, list.key, "~" + rules[i].substr(places.home.size()), text, outcome));
        if (rules.size() == typed.size())
          removed |= TRY(remove_from_text(path, list.key, typed[i], text, outcome));
      }
      if (!removed)
        return fail("{} has no {} rule {}; `execgate policy ls` shows where each rule comes from",
                    printable(path), kind, excerpt(rules[i]));
    }
    return text;
  }));
  return outcome;
}

Result<> remove_approvals(const Words& ids, const Arguments& arguments, const Places& places) {
  if (ids.empty()) return fail("name the approval by its id, as `execgate policy ls` shows it");
  const std::string workspace = TRY(find_workspace(arguments.one("--workspace")));
  const SavedApprovals saved(places, workspace);
  for (const std::string& id : ids) {
    if (!TRY(saved.remove(id))) return fail("{} has no saved approval {}", printable(workspace), excerpt(id));
    TRY(write_all(STDOUT_FILENO, fmt::format("removed the approval {}\n", printable(id))));
  }
  return {};
}

Result<int> remove_rules_or_approvals(const Arguments& arguments) {
  const Places places = TRY(Places::find());
  const std::string kind = arguments.one("KIND");
  Words typed = arguments.all("RULE");
  if (kind.starts_with("execgate:")) typed.insert(typed.begin(), kind);
  if (kind.starts_with("execgate:") || kind == "approval") {
    TRY(remove_approvals(typed, arguments, places));
  } else {
    TRY(write_all(STDOUT_FILENO, TRY(remove_machine_rules(kind, typed, places))));
    reload_live_runs();
  }
  return 0;
}

}  // namespace

Subcommand policy_add_command(Decision decision) {
  Words kinds;
  for (const EditableList& list : editable_lists) {
    if (list.decision == decision) kinds.emplace_back(list.kind);
  }
  return {
      std::string(name_of(decision)),
      fmt::format("Add {} rule to the machine policy", decision == Decision::allow ? "an allow" : "a deny"),
      {{"KIND", "", "What the rule is about", Option::Count::required, kinds},
       {"RULE", "", "Hosts, ports, paths, quoted request rules, or one quoted command pattern",
        Option::Count::any}},
      [decision](const Arguments& arguments) { return add_machine_rules(decision, arguments); }};
}

Subcommand policy_rm_command() {
  return {"rm",
          "Remove a rule from the machine policy, or a saved approval",
          {{"--workspace", "DIR", "Whose approval to remove (default: the current folder's)"},
           {"KIND", "", removable_kinds(), Option::Count::required},
           {"RULE", "", "The rule as it is written, or the approval's id", Option::Count::any}},
          remove_rules_or_approvals};
}

}  // namespace execgate
