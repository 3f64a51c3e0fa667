#include "engine/settings/agent_settings.hpp"

#include <gmock/gmock.h>

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

SettingsNode json(std::string_view text) {
  return parse_settings(SettingsFormat::json, text).value();
}

TEST(AgentSettings, NameServersAndHooks) {
  const auto services = services_in(json(R"({
      "mcpServers": {"a": {"command": "x", "args": ["${DIR}/y", "${NO:-z}"], "env": {"A": "b"}}, "b": 1},
      "hooks": {"Stop": [{"hooks": [{"command": "a|sh -c '~/b\\ c \"d e\"'"}]}], "odd": 1}})"),
                                    "/ws", Environment({"DIR=/d"}));
  ASSERT_EQ(services.size(), 2);
  EXPECT_THAT(services[0].argv, ElementsAre("x", "/d/y", "z"));
  EXPECT_THAT(services[0].environment, ElementsAre("A=b"));
  EXPECT_THAT(words_of_service(services[1]), testing::IsSupersetOf({"a", "~/b c", "d e"}));
}

TEST(AgentSettings, ClaudeCodesLoginIsNotCopied) {
  const SettingsNode users =
      json(R"({"primaryApiKey": "hidden", "oauthAccount": {"a": "hidden"}, "theme": "dark",
      "projects": {"/other": {"mcpServers": "hidden"}, "/ws": {"mcpServers": {"a": {}}, "history": "hidden"}}})");
  const SettingsNode own =
      settings_for_workspace(".claude.json", users, json(R"({"kept": 1, "projects": 5})"), "/ws");
  EXPECT_THAT(print_settings(SettingsFormat::json, own),
              testing::AllOf(HasSubstr("dark"), HasSubstr("kept"), HasSubstr("mcpServers"),
                             testing::Not(HasSubstr("hidden"))));
  EXPECT_EQ(settings_for_workspace(".claude.json", users, own, "/ws"), own);
}

TEST(AgentSettings, TrustIsThisWorkspacesAndWhatWasAnsweredInside) {
  EXPECT_EQ(settings_for_workspace("trustedFolders.json",
                                   json(R"({"/a/c": "TRUST_PARENT", "/a/d": "TRUST_FOLDER"})"),
                                   json(R"({"/a/b": "TRUST_FOLDER"})"), "/a/b"),
            json(R"({"/a/c": "TRUST_PARENT", "/a/b": "TRUST_FOLDER"})"));
}

TEST(AgentSettings, ImportsAndTheNote) {
  EXPECT_THAT(imports_in("@a.md me@example.com\n@~/b\\ c.md#top @"), ElementsAre("a.md", "~/b c.md"));
  EXPECT_EQ(with_sandbox_note(with_sandbox_note("mine", "old\n") + "more", "new\n"),
            with_sandbox_note("minemore", "new\n"));
}

}  // namespace
}  // namespace execgate
