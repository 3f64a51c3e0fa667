#include "engine/export/agent_settings.hpp"

namespace execgate {

AgentSettings grok_build_settings(const Policy& policy) {
  AgentSettings settings;
  const bool needs_approvals = !policy.ask.empty() || policy.fallback.decision != Decision::allow ||
                               policy.file_write.decision != Decision::allow ||
                               policy.network.decision == Decision::ask;
  settings.text = needs_approvals ? "--permission-mode default" : "--always-approve";
  if (policy.file_write.decision == Decision::deny) settings.text += " --sandbox read-only";
  if (policy.network.decision == Decision::deny) settings.text += " --disable-web-search";
  settings.text += '\n';

  constexpr std::string_view cause = "these flags hold no single rules";
  if (policy.fallback.decision == Decision::deny)
    settings.warn("default", "deny", "Grok Build will ask instead");
  for (const CommandList& list : command_lists) {
    for (const CommandRule& rule : policy.*list.rules) settings.skip(list.key, rule.match, cause);
  }
  settings.skip_lists(policy, {}, cause);
  return settings;
}

}  // namespace execgate
