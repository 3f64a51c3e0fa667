#include "engine/policy/remedy.hpp"

#include <algorithm>

#include "engine/policy/entries.hpp"

namespace execgate {
namespace {

std::string allowing(const MissingRule& missing, const Policy& policy) {
  if (policy.closed_keys.contains(missing.key))
    return fmt::format("Only the organisation can add it to {}.", missing.key);
  if (missing.text.empty() || missing.text == "/") return "";
  const auto* list = std::ranges::find(entry_lists, missing.key, &EntryList::key);
  const bool is_entry = list != std::end(entry_lists);
  return fmt::format("To allow it: execgate policy allow {} {}", is_entry ? list->noun : "command",
                     shell_quoted(is_entry ? literal_entry(missing.text) : missing.text));
}

// Only the machine policy is edited by commands.
std::string removing(const std::string& rule, ActionKind kind, const Policy& policy) {
  const auto lists = [&](const std::vector<Entry>& entries) {
    return std::ranges::count(entries, rule, &Entry::text) > 0;
  };
  const char* noun = kind == ActionKind::command                         ? "command"
                     : lists(policy.deny_network)                        ? "network"
                     : lists(policy.http_deny) || lists(policy.http_ask) ? "http"
                     : lists(policy.hide)                                ? "read"
                                                                         : nullptr;
  return noun == nullptr
             ? ""
             : fmt::format("To drop the rule: execgate policy rm {} {}", noun, shell_quoted(rule));
}

}  // namespace

std::string reason_with_remedy(const Ruling& ruling, ActionKind kind, const Policy& policy) {
  if (ruling.decision == Decision::allow) return ruling.reason;
  std::string remedy;
  if (!ruling.missing.key.empty()) {
    remedy = allowing(ruling.missing, policy);
  } else if (ruling.by == Basis::rule && ruling.layer == Layer::machine) {
    remedy = removing(ruling.rule, kind, policy);
  }
  if (ruling.reason.empty() || remedy.empty()) return ruling.reason + remedy;
  return fmt::format("{}{} {}", ruling.reason, ruling.reason.ends_with('.') ? "" : ".", remedy);
}

}  // namespace execgate
