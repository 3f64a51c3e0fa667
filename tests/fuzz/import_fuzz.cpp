#include <cstdint>

#include "engine/policy/import/imported_policy.hpp"
#include "engine/policy/policy_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  const std::string text(data, data + size);
  const AgentFile rules[] = {{"/a.rules", "prefix_rule(" + text}};
  const AgentFile settings[] = {{"/a.json", R"({"permissions": {"allow": [)" + json_string(text) + "]}}"}};
  for (const auto& imported : {import_codex(rules), import_claude_code(settings, "/home/u")}) {
    if (imported) run_policy_text(imported->policy);
  }
  return 0;
}
