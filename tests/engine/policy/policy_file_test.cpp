#include "engine/policy/policy_file.hpp"

#include <gmock/gmock.h>

#include "engine/policy/rule_text.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string parse_error(std::string_view text, Layer layer = Layer::run) {
  const auto file = parse_policy("p.json", text, layer);
  return file ? "accepted" : file.error().message;
}

std::string deny_list_of(size_t count) {
  std::string text = R"({"commands": {"deny": ["first")";
  for (size_t i = 1; i < count; ++i) text += fmt::format(",\n\"tool{}\"", i);
  return text + "]}}";
}

TEST(PolicyFile, ReadsEveryKey) {
  const auto file = parse_policy("p.json", R"({
    "$schema": "policy.schema.json", "version": 1,
    "commands": {
      "allow": [{"match": "pnpm install", "children": "judge", "network": ["pkg.test"]}],
      "ask": ["curl *"],
      "deny": [{"match": "rm -rf *", "except": ["rm -rf dist"], "reason": "No.", "scope": "direct"}]},
    "capabilities": {"fileWrite": "deny", "network": "allow"}, "default": "ask",
    "scripts": {"test": "pnpm test"},
    "allowNetwork": ["a.test"], "denyNetwork": ["b.test"], "allowUdp": ["c.test:123"], "allowSockets": ["$S"],
    "filesystem": {"read": ["~/r"], "write": ["w"], "hide": ["/h"]},
    "credentials": [{"env": "A", "hosts": ["a.test"]}, {"env": "B", "hosts": ["b.test"], "header": "X-Key"}]})",
                                 Layer::machine);
  ASSERT_TRUE(file) << file.error().message;
  const Policy& rules = file->rules;
  EXPECT_EQ(rule_json(rules.allow.at(0)),
            R"({ "match": "pnpm install", "children": "judge", "network": ["pkg.test"] })");
  EXPECT_EQ(rule_json(rules.ask.at(0)), R"("curl *")");
  EXPECT_EQ(rule_json(rules.deny.at(0)),
            R"({ "match": "rm -rf *", "except": ["rm -rf dist"], "scope": "direct", "reason": "No." })");
  EXPECT_EQ(rules.deny.at(0).layer, Layer::machine);
  EXPECT_EQ(rules.file_write.decision, Decision::deny);
  EXPECT_EQ(rules.network.decision, Decision::allow);
  EXPECT_EQ(rules.fallback.decision, Decision::ask);
  EXPECT_EQ(rules.scripts.at("test"), "pnpm test");
  Words entries;
  for (const auto* list : {&rules.allow_network, &rules.deny_network, &rules.allow_udp, &rules.allow_sockets,
                           &rules.read, &rules.write, &rules.hide}) {
    entries.push_back(list->at(0).text);
  }
  EXPECT_THAT(entries, ElementsAre("a.test", "b.test", "c.test:123", "$S", "~/r", "w", "/h"));
  EXPECT_EQ(rule_details(rules.credentials.at(0)), R"("Authorization: Bearer %s" to a.test)");
  EXPECT_EQ(rule_details(rules.credentials.at(1)), R"("X-Key: %s" to b.test)");
}

TEST(PolicyFile, AcceptsCommentsByteOrderMarkAndCrlf) {
  const auto file = parse_policy("p.json",
                                 "\xEF\xBB\xBF// top\r\n{ /* a, \"b\" */ \"commands\": {\"deny\": [\"curl "
                                 "a://b/*c*/\" // why\r\n]}}\r\n// end",
                                 Layer::run);
  ASSERT_TRUE(file) << file.error().message;
  EXPECT_EQ(file->rules.deny.at(0).match, "curl a://b/*c*/");
}

TEST(PolicyFile, NamesThePlaceAndTheCause) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "1:1: syntax error: the file is empty"},
      {"{\"default\": \"ask\"", "1:18: syntax error: the text ends too soon"},
      {"{\"default\": \"ask\",\n}", "2:1: syntax error: remove the comma"},
      {"{\"allowNetwork\": [\"a.test\"\n  \"b.test\"]}", "2:3: syntax error: a comma is missing"},
      {"{\"default\": \"ask\"\n \"scripts\": {}}", "2:2: syntax error: a comma is missing"},
      {"{\"default\" \"ask\"}", "1:12: syntax error: unexpected string literal; expected ':'"},
      {"{default: \"ask\"}", "1:2: syntax error: unexpected \"default\"; keys and text need double quotes"},
      {"{\"default\": 'ask'}", "1:13: syntax error: text needs straight double quotes"},
      {"{\u201cdefault\u201d: 1}", "1:2: syntax error: text needs straight double quotes"},
      {"{\u00a0}", "1:2: syntax error: an invisible character"},
      {"# note\n{}", "1:1: syntax error: a comment starts with //"},
      {"{} /* open", "1:4: syntax error: invalid comment"},
      {"{}\n{}", "2:1: syntax error: unexpected '{'"},
      {"{\"default\": \"caf\xE9\"}", "1:13: syntax error: this text is not UTF-8"},
      {"{\"version\": 1e999}", "1:13: syntax error: number overflow"},
      {std::string_view("{}\0{\"default\": 1}", 17), "1:3: a NUL byte"},
      {R"({"default": "a\u0000"})", "1:13: text cannot hold \\u0000"},
      {"{\"commands\": {\"deny\": [\"a\"],\r\n /* é */ \"d\\u0065ny\": []}}", "2:10: duplicate key \"deny\""},
      {"\xEF\xBB\xBF{\"comands\": {}}",
       R"(1:2: unknown key "comands" in the policy; did you mean "commands"?)"},
      {R"({"allow_network": []})",
       R"(1:2: unknown key "allow_network" in the policy; did you mean "allowNetwork"?)"},
      {R"({"commands": {"dney": []}})", R"(1:15: unknown key "dney" in commands; did you mean "deny"?)"},
      {R"({"commands": {"forbidden": []}})",
       R"(1:15: unknown key "forbidden" in commands; expected "allow", "ask" or "deny")"},
      {R"({"deny": []})",
       R"(1:2: unknown key "deny" in the policy; did you mean "commands": {"deny": ...}?)"},
      {"[]", "1:1: the policy: expected an object in { }, found a list"},
      {R"({"default": "Deny"})", R"(1:13: default: expected "allow", "ask" or "deny", found "Deny")"},
      {R"({"default": null})", R"(1:13: default: expected "allow", "ask" or "deny", found null)"},
      {R"({"commands": {"deny": "rm *"}})", "1:23: commands.deny: expected a list"},
      {R"({"commands": {"deny": ["a",12,"b"]}})",
       "1:28: commands.deny: expected text in double quotes, found 12"},
      {R"({"commands": {"deny": [["a"]]}})",
       "1:24: commands.deny: expected text in double quotes, found a list"},
      {R"({"commands": {"deny": [{"reason": ""}]}})", R"(1:24: commands.deny: the key "match" is missing)"},
      {R"({"commands": {"ask": [{"match": "a", "network": []}]}})", "1:38: commands.ask: only an allow rule"},
      {R"({"commands": {"deny": ["sudo\u00a0*"]}})", R"(1:24: commands.deny: "sudo\xc2\xa0*": an invisible)"},
      {R"({"commands": {"deny": ["rm \u2013rf *"]}})",
       "1:24: commands.deny: \"rm \u2013rf *\": a typographic"},
      {R"({"filesystem": {"hide": [".env\u200b"]}})", R"(1:26: filesystem.hide: ".env\xe2\x80\x8b": remove)"},
      {R"({"allowNetwork": ["https://a.test/"]})", R"(1:19: allowNetwork: "https://a.test/": )"},
      {R"({"filesystem": {"read": ["*.pem"]}})",
       R"(1:26: filesystem.read: "*.pem": only filesystem.hide takes wildcards)"},
      {R"({"filesystem": {"hide": ["~bob/x"]}})", R"(1:26: filesystem.hide: "~bob/x": only ~ and ~/)"},
      {R"({"allowListen": [65536]})", R"(1:18: allowListen: "65536": a port is a whole number)"},
      {R"({"allowListen": ["080"]})", R"(1:18: allowListen: "080": a port is a whole number)"},
      {R"({"version": 1.0, "allowListen": [80.0, null]})",
       "1:40: allowListen: expected a number, found null"},
      {"```json\n{}\n```", "1:1: syntax error: remove the ``` lines"},
      {R"({"view": "shared"})", R"(1:10: view: expected "private", found "shared")"},
      {R"({"allowSockets": ["${A"]})", R"(1:19: allowSockets: "${A": a variable is $NAME)"},
      {R"({"credentials": [{"env": "$A", "hosts": []}]})", R"(1:26: env: "$A": not a variable's name)"},
      {R"({"credentials": [{"env": "A", "hosts": []}]})",
       "1:40: hosts: a credential needs at least one host"},
      {R"({"credentials": [{"env": "A", "hosts": ["**"]}]})", R"(1:41: hosts: "**": a credential cannot go)"},
      {R"({"credentials": [{"env": "A", "hosts": ["a.test"], "format": "%s\r\nX: y"}]})", "1:62: format: "},
      {R"({"credentials": [{"env": "A", "hosts": ["a.test"], "header": "A: b"}]})", "1:62: header: "},
      {R"({"later": true, "version": 2})", "1:28: version: this execgate reads only version 1"},
      {R"({"\u001b[2J": 1})", R"(1:2: unknown key "\x1b[2J")"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(parse_error(text), StartsWith(fmt::format("p.json:{}", message)));
}

TEST(PolicyFile, AcceptsOtherScriptsAndQuotedOddCharacters) {
  EXPECT_EQ(parse_error(R"({"commands": {"allow": ["cat caf\u00e9\t*", "git commit -m 'a\u00a0b \u2013 c'"]},
                            "filesystem": {"hide": ["\u79d8\u3000\u5bc6"]}})"),
            "accepted");
}

TEST(PolicyFile, HoldsItsLimits) {
  EXPECT_EQ(parse_error(deny_list_of(100'000)), "accepted");
  EXPECT_EQ(parse_error(deny_list_of(100'001)), "p.json:100001:1: too many rules: the limit is 100,000");
  EXPECT_THAT(parse_error(std::string(1'000'000, '[')), StartsWith("p.json:1:17: nested too deep"));
  EXPECT_THAT(parse_error("{}" + std::string(16 << 20, ' ')), HasSubstr("too large"));
}

TEST(PolicyFile, KeepsUsersVariablesOutOfAnOrganisationsRules) {
  EXPECT_THAT(parse_error(R"({"filesystem": {"hide": ["$KEYS"]}})", Layer::organisation),
              HasSubstr("cannot depend on $KEYS"));
  EXPECT_THAT(parse_error(R"({"allowNetwork": ["$HOST"]})", Layer::organisation),
              HasSubstr("cannot depend on $HOST"));
  EXPECT_EQ(parse_error(R"({"filesystem": {"hide": ["$HOME/a"]}, "allowSockets": ["$SSH_AUTH_SOCK"]})",
                        Layer::organisation),
            "accepted");
}

}  // namespace
}  // namespace execgate
