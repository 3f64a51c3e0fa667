#pragma once

#include "engine/policy/policy_keys.hpp"

namespace execgate {

// A policy in an agent's own terms. Each difference from the policy has a warning.
struct AgentSettings {
  std::string text{};
  Words warnings{};

  void warn(std::string_view key, std::string_view rule, std::string_view what);
  void skip(std::string_view key, std::string_view rule, std::string_view cause);
  // Skips the credentials, and every host, socket and path list but these.
  void skip_lists(const Policy& policy, std::initializer_list<std::string_view> but, std::string_view cause);
};

// A command rule, cut down to what an agent that matches plain command lines can hold.
struct PlainRule {
  std::string_view key;
  Decision decision;
  std::string pattern;
  Words words;
  std::string reason;
};

// A script's name brings its command along. What cannot be made plain is skipped.
std::vector<PlainRule> plain_rules(const Policy& policy, AgentSettings& settings);

// A settings.json.
AgentSettings claude_code_settings(const Policy& policy, std::string_view workspace);
// A rules file, with the flags to start Codex with in its first comment.
AgentSettings codex_settings(const Policy& policy);
// Flags, on one line.
AgentSettings grok_build_settings(const Policy& policy);

}  // namespace execgate
