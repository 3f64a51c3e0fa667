#include "engine/policy/presets.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/data/risky_commands.hpp"
#include "engine/policy/rule_text.hpp"

namespace execgate {
namespace {

constexpr std::string_view deny_all =
    R"(// Nothing runs, connects or is written unless a rule allows it. The agent can still reach its model.
{
  "version": 1,
  "default": "deny",
  "capabilities": { "fileWrite": "deny", "network": "deny" }
}
)";

constexpr std::string_view allow_all =
    R"(// Every command and host is allowed, and logged. Files outside the workspace stay out of reach.
{
  "version": 1,
  "default": "allow",
  "capabilities": { "fileWrite": "allow", "network": "allow" }
}
)";

constexpr std::string_view balanced =
    R"(// Ordinary work runs. A new host, and what is hard to undo, raise a question.
{{
  "version": 1,
  "default": "allow",
  "capabilities": {{ "fileWrite": "allow", "network": "ask" }},
  "commands": {{
    // Only a debugger that a rule names may trace what it starts.
    "allow": ["gdb *", "gdbserver *", "lldb-server*", "dlv *", "rr *", "strace *", "ltrace *"],
    // "direct" spares what a build or a test does by itself.
    // "harmless" spares dry runs, and the removal of what can be built again.
    "ask": [{}
    ],
    "deny": [
      {{ "match": "sudo *", "reason": "Ask the user to run it." }},
      {{ "match": "su *", "reason": "Ask the user to run it." }},
      {{ "match": "doas *", "reason": "Ask the user to run it." }}
    ]
  }},
  // The registries of your package managers.
  "allowNetwork": {}
}}
)";

std::string balanced_ask_rules() {
  using enum RiskyCommands::Harm;
  Words rules;
  for (const RiskyCommands& group : risky_commands()) {
    if (group.harm == single_files) continue;
    std::string title = fmt::format("\n      // {}", group.title);
    for (const auto pattern : split(group.patterns, ',')) {
      const CommandRule rule{
          .match = std::string(pattern), .direct_only = group.harm != other_people, .unless_harmless = true};
      rules.push_back(fmt::format("{}\n      {}", std::exchange(title, ""), rule_json(rule)));
    }
  }
  return join(rules, ",");
}

}  // namespace

Words preset_names() {
  return {"deny-all", "allow-all", "balanced"};
}

std::string preset_text(std::string_view name, const Words& registry_hosts) {
  if (name == "balanced") return fmt::format(balanced, balanced_ask_rules(), json_strings(registry_hosts));
  return std::string(name == "allow-all" ? allow_all : deny_all);
}

}  // namespace execgate
