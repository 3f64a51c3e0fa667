#include "engine/settings/settings_secrets.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

TEST(SettingsSecrets, AreReplacedInJson) {
  std::string text =
      R"({"env":{"GITHUB_TOKEN":"made-up-\"1"}, "a": "it's", "Authorization" : "Bearer made-up-2"})";
  EXPECT_EQ(withhold_settings_secrets(text), (Words{"GITHUB_TOKEN", "Authorization"}));
  EXPECT_EQ(
      text,
      R"({"env":{"GITHUB_TOKEN":"proxy-managed"}, "a": "it's", "Authorization" : "Bearer proxy-managed"})");
}

TEST(SettingsSecrets, AreReplacedInToml) {
  std::string text = "# it's mine\r\nenv = { API_KEY = 'made-up-1' }\r\na.apiKey=\"made-up-2\"\r\n";
  EXPECT_EQ(withhold_settings_secrets(text), (Words{"API_KEY", "apiKey"}));
  EXPECT_EQ(text, "# it's mine\r\nenv = { API_KEY = 'proxy-managed' }\r\na.apiKey=\"proxy-managed\"\r\n");
}

TEST(SettingsSecrets, ReferencesAndOtherSettingsStay) {
  const std::string original =
      R"({"apiKeyHelper": "/usr/bin/helper", "token": "${MY_TOKEN}", "apiKey": "{env:MY_KEY}",
    "Authorization": "Bearer $MY_TOKEN", "MAX_TOKENS": "100000000", "list": ["token", "long enough"]})";
  std::string text = original;
  EXPECT_TRUE(withhold_settings_secrets(text).empty());
  EXPECT_EQ(text, original);
}

}  // namespace
}  // namespace execgate
