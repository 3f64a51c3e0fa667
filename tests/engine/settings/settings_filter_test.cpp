#include "engine/settings/settings_filter.hpp"

#include <gmock/gmock.h>

namespace execgate {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string dropping(std::string_view name, std::string_view text) {
  const SettingsFormat format = settings_format_of(name);
  SettingsNode root = parse_settings(format, text).value();
  remove_secrets(root, SecretHandling::drop);
  return print_settings(format, root);
}

TEST(SettingsFilter, FindsASecretInAnyShape) {
  for (const std::string shape : {R"({"env": {"STRIPE_KEY": "LEAK"}})",
                                  R"({"args": ["--token", "LEAK"]})",
                                  R"({"args": ["--api-key=LEAK"]})",
                                  R"({"args": ["-e", "DB_PW=LEAK"]})",
                                  R"({"args": ["-H", "Authorization: Bearer LEAK"]})",
                                  R"({"args": ["-u", "me:LEAK"]})",
                                  R"({"headers": {"X-Team": "LEAK-LEAK"}})",
                                  R"({"to\u006ben": "LEAK"})",
                                  R"({"url": "https://a.test/?api_key=LEAK&b=1"})",
                                  R"({"db": "postgres://me:LEAK@db.test"})",
                                  R"({"env": [{"name": "TOKEN", "value": "LEAK"}]})",
                                  R"({"secrets": {"a": "LEAK"}})",
                                  R"({"apiKeys": ["LEAK"]})",
                                  R"({"token": "LEAK", "token": ""})",
                                  "{/* token: LEAK */}",
                                  R"({"token": "${A:-LEAK}"})",
                                  R"({"config": "{\"password\": \"LEAK\"}"})",
                                  R"({"https://me:LEAK@a.test": 1})",
                                  R"({"password": "$LEAKs"})",
                                  R"({"MY_TOKEN": {"value": "LEAK"}})"}) {
    EXPECT_THAT(without_secrets("a.json", shape)->content, Not(HasSubstr("LEAK"))) << shape;
  }
  EXPECT_THAT(without_secrets("a.json", R"({"password": 123456})")->content, Not(HasSubstr("123456")));
}

TEST(SettingsFilter, KeepsWhatOnlySpeaksOfSecrets) {
  const std::string text = R"json({"apiKeyHelper": "helper", "token": "${MY_TOKEN}", "apiKey": "{env:MY_KEY}",
    "headers": {"Authorization": "Bearer $MY_TOKEN", "Accept": "application/json"}, "MAX_TOKENS": "100000000",
    "list": ["token", "long enough", 1.50, null,], "auth": {"selectedType": "gemini-api-key"}, "key": "ctrl+k",
    "mcpServers": {"secrets": {"command": "vault"}}, "/home/u/token": "TRUST_FOLDER", "deny": ["Read(*.key)"],})json";
  const FilteredFile filtered = without_secrets("a.jsonc", text).value();
  EXPECT_THAT(filtered.removed, testing::IsEmpty());
  EXPECT_EQ(parse_settings(SettingsFormat::json, filtered.content).value(),
            parse_settings(SettingsFormat::json, text).value());
}

TEST(SettingsFilter, ReadsAnyUsualEncoding) {
  const std::string text = R"({"model": "kept", "token": "LEAK"})";
  std::string little;
  std::string big;
  for (const char c : text) {
    little += {c, 0};
    big += {0, c};
  }
  for (const std::string& bytes : {"\xef\xbb\xbf" + text, little, big, "\xff\xfe" + little, "\xfe\xff" + big})
    EXPECT_EQ(without_secrets("a.json", bytes)->content,
              "{\n  \"model\": \"kept\",\n  \"token\": \"proxy-managed\"\n}\n");
}

TEST(SettingsFilter, RefusesWhatItCannotParseWithoutRepeatingIt) {
  for (const char* name : {"a.json", "a.toml", "a.yml", "a.xml", "pip.conf", ".env"}) {
    const auto filtered = without_secrets(name, "\n\"LEAK");
    ASSERT_FALSE(filtered) << name;
    EXPECT_THAT(filtered.error().message, testing::AllOf(HasSubstr("line 2"), Not(HasSubstr("LEAK"))));
  }
  EXPECT_FALSE(without_secrets("a.json", std::string(100'000, '[')));
  EXPECT_FALSE(without_secrets("a.yml", "&a [*a, *a]"));
}

TEST(SettingsFilter, Toml) {
  EXPECT_EQ(dropping("a.toml",
                     "# token = LEAK\r\nn = 1.5\n[r.'a b']\ntoken = \"\"\"\nLEAK\"\"\"\nl = [{a = 'é', "
                     "api_key = 'LEAK'}]"),
            "n = 1.5\n[r]\n[r.\"a b\"]\nl = [{a = \"é\"}]\n");
}

TEST(SettingsFilter, Yaml) {
  EXPECT_EQ(dropping("a.yml",
                     "enableScripts: false\nversion: '1'\ns:\n  npmAuthToken: >\n    LEAK\n  l: "
                     "[https://LEAK@a.test]\n"),
            "enableScripts: false\nversion: \"1\"\ns: \n  l: \n    - \"https://a.test\"\n");
}

TEST(SettingsFilter, Xml) {
  EXPECT_EQ(
      dropping("settings.xml",
               "<?xml version='1.0'?><s><!-- LEAK --><id>a&amp;b</id><password><![CDATA[LEAK]]></password>"
               "<p><name>Private-Token</name><value>LEAK</value></p><add key='ClearTextPassword' "
               "value='LEAK'/></s>"),
      "<s>\n<id>a&#38;b</id></s>\n");
}

TEST(SettingsFilter, FormatsWithASettingALine) {
  EXPECT_EQ(dropping(".npmrc",
                     "; LEAK\r\n @secret:registry = https://a.test/ # LEAK\r\n//a.test/:_authToken=\"LEAK\"\n"
                     "ignore-scripts\n//b.test/:_authToken=${T}\n_auth=LEAK\nLEAK"),
            "@secret:registry=https://a.test/\nignore-scripts\n//b.test/:_authToken=${T}\n");
  EXPECT_EQ(
      dropping("pip.conf",
               "[global]\nextra-index-url:\n  https://me:LEAK@a.test\n  https://b.test\npassword = a\n LEAK"),
      "[global]\nextra-index-url = \n    https://a.test\n    https://b.test\n");
  EXPECT_EQ(dropping("gradle.properties", "! LEAK\nrepoPassword : a\\\n  LEAK\norg.gradle.jvmargs -Xmx1g"),
            "org.gradle.jvmargs=-Xmx1g\n");
  EXPECT_EQ(dropping(".env", "export A='b # c' # LEAK\nTLS_KEY=\"a\nLEAK\"\nB=1"), "A='b # c'\nB=1\n");
  EXPECT_EQ(dropping(".yarnrc", "\"@a:registry\" \"https://a.test\"\n\"//a.test/:_authToken\" LEAK"),
            "\"@a:registry\" \"https://a.test\"\n");
}

}  // namespace
}  // namespace execgate

TEST(TomlSettings, LettersBeyondAsciiAreNoWhiteSpace) {
  using namespace execgate;
  EXPECT_EQ(parse_settings(SettingsFormat::toml, "a = \"\"\"\\\n é я\"\"\"").value()["a"].text, "é я");
}
