#pragma once

#include "engine/base/result.hpp"
#include "engine/policy/policy_keys.hpp"

namespace execgate {

// One of an agent's own files of settings or rules.
struct AgentFile {
  std::string path;  // absolute
  std::string bytes;
};

// An agent's permissions as a policy. Each rule that is skipped, or changes its meaning, has a warning.
class ImportedPolicy {
 public:
  Policy policy;
  Words warnings;

  // `source` is the rule as the agent's file has it.
  void warn(std::string_view source, std::string_view what);
  void skip(std::string_view source, std::string_view cause);
  // False where it was skipped.
  bool add_command(std::string_view source, Decision decision, CommandRule rule);
  bool add_entry(std::string_view source, std::vector<Entry> Policy::* list, std::string_view text);
  // Adds what holds for the rules as a whole.
  ImportedPolicy finish() &&;
};

// Later files override the settings of earlier ones. A file that cannot be understood whole is an error.
Result<ImportedPolicy> import_claude_code(std::span<const AgentFile> files, std::string_view home);
Result<ImportedPolicy> import_codex(std::span<const AgentFile> files);

}  // namespace execgate
