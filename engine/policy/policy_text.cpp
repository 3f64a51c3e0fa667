#include "engine/policy/policy_text.hpp"

#include <fmt/core.h>

#include "engine/policy/policy_keys.hpp"
#include "engine/policy/rule_text.hpp"

namespace execgate {
namespace {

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

std::string setting(std::string_view key, const Setting& value) {
  return fmt::format(R"("{}": "{}")", key, name_of(value.decision));
}

}  // namespace

std::string run_policy_text(const Policy& policy) {
  Words commands;
  add_member(commands, "allow", run_layer(policy.allow), "[]", 2);
  add_member(commands, "ask", run_layer(policy.ask), "[]", 2);
  add_member(commands, "deny", run_layer(policy.deny), "[]", 2);
  Words scripts;
  for (const auto& [name, command] : policy.scripts)
    scripts.push_back(json_string(name) + ": " + json_string(command));

  Words members;
  add_member(members, "commands", commands, "{}", 1);
  add_member(members, "capabilities",
             {setting("fileWrite", policy.file_write), setting("network", policy.network)}, "{}", 1);
  members.push_back(setting("default", policy.fallback));
  add_member(members, "scripts", scripts, "{}", 1);
  std::map<std::string_view, Words> sections;
  for (const EntryList& list : entry_lists) {
    const Words rules = run_layer(policy.*list.entries);
    const auto parts = split(list.key, '.');
    add_member(parts.size() == 1 ? members : sections[parts[0]], parts.back(), rules, "[]", parts.size());
  }
  for (const auto& [name, lists] : sections) add_member(members, name, lists, "{}", 1);
  for (const Requirement& requirement : requirements) {
    if (policy.*requirement.is_required)
      members.push_back(json_string(requirement.key) + ": " + json_string(requirement.value));
  }
  add_member(members, "credentials", run_layer(policy.credentials), "[]", 1);
  return "{\n  " + join(members, ",\n  ") + "\n}\n";
}

}  // namespace execgate
