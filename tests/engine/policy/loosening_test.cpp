#include "engine/policy/loosening.hpp"

#include <gmock/gmock.h>

#include "engine/policy/policy_keys.hpp"

namespace execgate {
namespace {

std::string loosened(std::string_view before, std::string_view after) {
  return join(
      loosenings(parse_policy("a", before, Layer::run).value(), parse_policy("b", after, Layer::run).value()),
      "; ");
}

TEST(Loosening, ShowsEachChangeThatLetsMoreThrough) {
  const std::array<std::string_view, 3> cases[] = {
      {R"({"commands": {"deny": ["a"]}})", "{}", R"(- commands.deny: "a")"},
      {R"({"commands": {"deny": ["a *"]}})",
       R"({"commands": {"deny": [{"match": "a *", "except": ["a b"]}]}})", R"(- commands.deny: "a *")"},
      {R"({"commands": {"deny": ["a"]}})", R"({"commands": {"deny": [{"match": "a", "scope": "direct"}]}})",
       R"(- commands.deny: "a")"},
      {R"({"commands": {"ask": ["a"]}})", R"({"commands": {"allow": ["a"]}})",
       R"(- commands.ask: "a"; + commands.allow: "a")"},
      {R"({"default": "deny"})", R"({"default": "deny", "commands": {"ask": ["*"]}})",
       R"(+ commands.ask: "*")"},
      {R"({"commands": {"allow": [{"match": "a", "children": "judge"}]}})", "{}",
       R"(- commands.allow: { "match": "a", "children": "judge" })"},
      {R"({"default": "deny"})", "{}", "~ default: deny -> omitted"},
      {"{}", R"({"default": "allow"})", "~ default: omitted -> allow"},
      {R"({"default": "deny"})", R"({"default": "deny", "capabilities": {"network": "ask"}})",
       "~ capabilities.network: omitted -> ask"},
      {R"({"view": "private"})", R"({"allowListen": [80]})", R"(+ allowListen: "80"; - view: "private")"},
      {R"({"http": {"allow": ["GET a.test/**"]}})", "{}", R"(- http.allow: "GET a.test/**")"},
      {R"({"http": {"deny": ["PUT a.test/"]}})", R"({"http": {"ask": ["PUT a.test/"]}})",
       R"(- http.deny: "PUT a.test/"; + http.ask: "PUT a.test/")"},
      {R"({"http": {"allow": ["* a.test/**"], "ask": ["PUT b.test/"]}})",
       R"({"http": {"allow": ["GET a.test/x"], "ask": ["PUT a.test/**"], "deny": ["* b.test/**"]}})", ""},
      {"{}", R"({"allowSockets": ["/s"]})", R"(+ allowSockets: "/s")"},
      {R"({"filesystem": {"hide": [".env"]}})", "{}", R"(- filesystem.hide: ".env")"},
      {"{}", R"({"scripts": {"test": "sh x"}})", R"(+ scripts: "test": "sh x")"},
      {"{}", R"({"credentials": [{"env": "A", "hosts": ["a.test"], "header": "K"}]})",
       R"(+ credentials: { "env": "A", "hosts": ["a.test"], "header": "K", "format": "%s" })"},
  };
  for (const auto& [before, after, lines] : cases) EXPECT_EQ(loosened(before, after), lines);
}

TEST(Loosening, ReportsAnyChangeOfAKeyThatItDoesNotKnow) {
  const PolicyFile without, one{.stated = {{"future", "[1]"}}}, other{.stated = {{"future", "[2]"}}};
  for (const auto& [before, after] : {std::pair(without, one), {one, without}, {one, other}})
    EXPECT_THAT(loosenings(before, after), testing::ElementsAre("~ future: changed"));
  EXPECT_THAT(loosenings(one, one), testing::IsEmpty());
}

// The parser records each key that it accepts, so none can pass the check above unseen.
TEST(Loosening, NoticesEveryDeclaredKey) {
  for (const std::string_view key : all_policy_keys()) {
    const auto parts = split(key, '.');
    size_t accepted = 0;
    for (const char* value : {R"("allow")", R"("private")", R"("deny")", R"("report")", R"("/a")", "true",
                              R"("unlimited")", R"(["a.test"])", R"(["GET a.test/**"])", "[80]",
                              R"({"a": "b"})", R"([{"env": "A", "hosts": ["a.test"]}])"}) {
      std::string text = fmt::format(R"({{"{}": {}}})", parts.back(), value);
      if (parts.size() > 1) text = fmt::format(R"({{"{}": {}}})", parts[0], text);
      const auto file = parse_policy("a", text, Layer::run);
      if (!file) continue;
      ++accepted;
      EXPECT_EQ(file->stated.at(key), value);
      EXPECT_THAT(loosened("{}", text) + loosened(text, "{}"), testing::HasSubstr(std::string(key)));
    }
    EXPECT_GT(accepted, 0) << "add a value for " << key;
  }
}

TEST(Loosening, IsSilentOnTighteningAndRewording) {
  EXPECT_EQ(
      loosened(
          R"({"default": "allow", "commands": {"allow": ["a"], "ask": ["b"], "deny": ["c", "d"]}, "allowNetwork": ["a.test"]})",
          R"({"default": "ask", "capabilities": {"network": "deny"}, "view": "private", "denyNetwork": ["b.test"], // now stricter
                         "commands": {"ask": ["e"], "deny": ["d", {"match": "c", "reason": "No."}, "b"]}})"),
      "");
}

}  // namespace
}  // namespace execgate
