#include <fmt/core.h>

#include <array>

#include "engine/export/agent_settings.hpp"

namespace execgate {
namespace {

// Starlark has no surrogate pairs, so json_string will not do.
std::string starlark_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : printable(text)) out.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return out + "\"";
}

void add_prefix_rule(PlainRule rule, AgentSettings& settings) {
  const bool takes_any_arguments = rule.words.back() == "*";
  if (takes_any_arguments) rule.words.pop_back();
  if (rule.words.empty() || join(rule.words, "").find('*') != std::string::npos) {
    return settings.skip(rule.key, rule.pattern, "Codex matches only whole leading words");
  }
  if (!takes_any_arguments) {
    if (rule.decision == Decision::allow)
      return settings.skip(rule.key, rule.pattern, "Codex would allow any further arguments too");
    settings.warn(rule.key, rule.pattern, "is wider: Codex matches any further arguments too");
  }
  if (rule.decision == Decision::allow)
    settings.warn(rule.key, rule.pattern, "Codex runs what a rule allows outside its own sandbox");
  for (std::string& word : rule.words) word = starlark_string(word);
  const bool has_reason = rule.reason.find_first_not_of(' ') != std::string::npos;
  settings.text +=
      fmt::format("prefix_rule(pattern = [{}], decision = \"{}\"{})\n", join(rule.words, ", "),
                  std::array{"allow", "prompt", "forbidden"}.at(static_cast<size_t>(rule.decision)),
                  has_reason ? ", justification = " + starlark_string(rule.reason) : "");
}

Words codex_flags(const Policy& policy, AgentSettings& settings) {
  // What Codex's sandbox refuses, it may ask about.
  const bool writes = policy.file_write.decision == Decision::allow;
  const bool connects = policy.network.decision == Decision::allow && policy.deny_network.empty() &&
                        !policy.has_request_rules();
  Words flags{"--sandbox", writes ? "workspace-write" : "read-only", "--ask-for-approval", "on-request"};
  if (writes)
    flags.insert(flags.end(), {"-c", fmt::format("sandbox_workspace_write.network_access={}", connects)});
  if (policy.network.decision == Decision::allow && !(writes && connects)) {
    settings.skip("capabilities.network", "allow",
                  "Codex opens the network only as a whole, and with a writable workspace");
  }
  for (const Entry& entry : policy.write) {
    if (writes) flags.insert(flags.end(), {"--add-dir", entry.text});
    if (!writes) settings.skip("filesystem.write", entry.text, "Codex's read-only sandbox has no exceptions");
  }
  return flags;
}

}  // namespace

AgentSettings codex_settings(const Policy& policy) {
  AgentSettings settings;
  const Words flags = codex_flags(policy, settings);
  settings.text = fmt::format(
      "# Save as ~/.codex/rules/execgate.rules, and start Codex with:\n#   codex {}\n", shell_line(flags));
  if (policy.fallback.decision != Decision::allow) {
    settings.skip("default", name_of(policy.fallback.decision),
                  "Codex runs a command that has no rule, inside its own sandbox");
  }
  for (PlainRule& rule : plain_rules(policy, settings)) add_prefix_rule(std::move(rule), settings);
  settings.skip_lists(policy, {"filesystem.write"}, "Codex's rules cover only commands");
  return settings;
}

}  // namespace execgate
