#include <gmock/gmock.h>

#include "engine/base/json_document.hpp"
#include "engine/export/agent_settings.hpp"
#include "engine/policy/entry_warnings.hpp"
#include "engine/policy/layers.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

Policy run_policy(std::string_view text) {
  const PolicyFile files[] = {parse_policy("p", text, Layer::run).value()};
  return merge_layers(files, {Environment(), "/home/u", "/home/u", "/ws"}).value();
}

// The rules of one list of a settings.json, or its mode.
std::string permissions(const AgentSettings& settings, std::string_view key) {
  const JsonDocument document = JsonDocument::parse("settings", settings.text).value();
  const JsonValue* value = document.root.find("permissions")->find(key);
  Words rules;
  for (const JsonValue& item : value->items) rules.push_back(item.text);
  return value->text + join(rules, " ");
}

TEST(ClaudeCodeExport, MapsRulesHostsAndPaths) {
  const AgentSettings settings = claude_code_settings(run_policy(R"({
    "commands": {"allow": ["test", "git diff *"], "ask": ["curl *"], "deny": ["sudo *", "npm run deploy:*"]},
    "scripts": {"test": "make check"}, "capabilities": {"fileWrite": "allow"},
    "allowNetwork": ["a.test", "**.b.test"], "denyNetwork": ["c.test"],
    "filesystem": {"read": ["~/notes"], "hide": ["**/.env*"]}})"),
                                                      "/ws");
  EXPECT_EQ(permissions(settings, "allow"),
            "Bash(test) Bash(make check) Bash(git diff *) WebFetch(domain:a.test) WebFetch(domain:*.b.test) "
            "Edit(./**) Read(//home/u/notes) Read(//home/u/notes/**)");
  EXPECT_EQ(permissions(settings, "ask"), "Bash(curl *)");
  EXPECT_EQ(permissions(settings, "deny"),
            "Bash(sudo *) Bash(npm run deploy:**) WebFetch(domain:c.test) Read(//ws/**/.env*) "
            "Read(//ws/**/.env*/**) "
            "Edit(//ws/**/.env*) Edit(//ws/**/.env*/**)");
  EXPECT_EQ(permissions(settings, "defaultMode"), "default");
  EXPECT_THAT(settings.warnings, IsEmpty());
}

TEST(ClaudeCodeExport, NeverWidensAnAllow) {
  const AgentSettings settings = claude_code_settings(run_policy(R"({
    "commands": {"allow": [{"match": "git *", "except": ["git push"]}, {"match": "make *", "children": "judge"}, "rm tmp/*", "a 'b c'"]},
    "allowNetwork": ["a.test:443", "*.b.test", "10.0.0.0/8"], "filesystem": {"write": ["/a/../b"]}})"),
                                                      "/ws");
  EXPECT_EQ(permissions(settings, "allow"), "");
  EXPECT_THAT(settings.warnings, testing::AllOf(testing::SizeIs(8), testing::Each(HasSubstr("skipped"))));
}

TEST(CodexExport, WritesPrefixRulesAndFlags) {
  const AgentSettings settings =
      codex_settings(run_policy(R"({"default": "allow", "capabilities": {"network": "deny"},
    "commands": {"allow": ["git diff"], "ask": ["pnpm install"], "deny": [{"match": "rm -rf *", "reason": "Say \"no\"."}, "git * main"]}})"));
  EXPECT_THAT(
      split(settings.text, '\n'),
      ElementsAre(
          StartsWith("# Save as"),
          "#   codex --sandbox workspace-write --ask-for-approval on-request -c "
          "sandbox_workspace_write.network_access=false",
          R"(prefix_rule(pattern = ["rm", "-rf"], decision = "forbidden", justification = "Say \"no\"."))",
          R"(prefix_rule(pattern = ["pnpm", "install"], decision = "prompt"))"));
  EXPECT_THAT(settings.warnings,
              ElementsAre(HasSubstr(R"("git * main": skipped)"), HasSubstr(R"("pnpm install": is wider)"),
                          HasSubstr(R"("git diff": skipped)")));
}

TEST(GrokBuildExport, GivesTheFlagsOfTanStacksAdapter) {
  EXPECT_EQ(grok_build_settings(run_policy(R"({"default": "allow"})")).text, "--always-approve\n");
  EXPECT_EQ(grok_build_settings(run_policy(R"({"default": "allow", "commands": {"ask": ["a"]}})")).text,
            "--permission-mode default\n");
  EXPECT_EQ(grok_build_settings(run_policy(R"({"default": "deny"})")).text,
            "--permission-mode default --sandbox read-only --disable-web-search\n");
}

TEST(EntryWarnings, NameOnlyAllowsThatLieWhollyUnderADeny) {
  const Words warnings = entry_warnings(run_policy(R"({
    "denyNetwork": ["*.a.test", "**.b.test", "c.test:80", "D.test."], "filesystem": {"hide": ["/h"], "read": ["/h/x", "/hx", "/"]},
    "allowNetwork": ["x.a.test", "a.test", "y.x.a.test", "**.a.test", "*.b.test", "b.test", "c.test", "d.test:22"]})"));
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr(R"("x.a.test" can never)"), HasSubstr(R"("*.b.test" can never)"),
                          HasSubstr(R"("d.test:22" can never)"), HasSubstr(R"("/h/x" can never)")));
}

}  // namespace
}  // namespace execgate
