// Any bytes as a policy: whatever is accepted must merge, export and survive an edit.
#include <cstdlib>

#include "engine/commands/rule_checks.hpp"
#include "engine/export/agent_settings.hpp"
#include "engine/policy/entry_warnings.hpp"
#include "engine/policy/layers.hpp"
#include "engine/policy/loosening.hpp"
#include "engine/policy/policy_edit.hpp"

namespace execgate {
namespace {

void require_of_policy(bool holds) {
  if (!holds) std::abort();
}

void edit_and_undo(std::string_view text, const PolicyFile& file, std::string_view key) {
  const JsonDocument document = JsonDocument::parse("p", text).value();
  if (find_rule(document, key, "added.test") != nullptr) return;
  const std::string longer = with_rule(document, key, "added.test");
  const JsonDocument edited = JsonDocument::parse("p", longer).value();
  const std::string undone = without_rule(edited, key, *find_rule(edited, key, "added.test"));
  const PolicyFile again = parse_policy("p", undone, Layer::run).value();
  require_of_policy(loosenings(file, again).empty() && loosenings(again, file).empty());
}

void exercise_policy(std::string_view text) {
  const auto file = parse_policy("p", text, Layer::run);
  if (!file) return require_of_policy(printable(file.error().message) == file.error().message);
  edit_and_undo(text, *file, "commands.deny");
  edit_and_undo(text, *file, "allowNetwork");

  std::vector<PolicyFile> files{*file};
  if (const auto above = parse_policy("o", text, Layer::organisation)) files.insert(files.begin(), *above);
  std::vector<ListedRule> listing;
  const auto policy = merge_layers(files, {Environment({"A=/a"}), "/home", "/account", "/ws"}, &listing);
  if (!policy) return;
  for (const Words& warnings :
       {rule_warnings(*policy), entry_warnings(*policy), codex_settings(*policy).warnings}) {
    for (const std::string& warning : warnings) require_of_policy(printable(warning) == warning);
  }
  require_of_policy(JsonDocument::parse("settings", claude_code_settings(*policy, "/ws").text).has_value());
}

}  // namespace
}  // namespace execgate

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  execgate::exercise_policy({reinterpret_cast<const char*>(data), size});
  return 0;
}
