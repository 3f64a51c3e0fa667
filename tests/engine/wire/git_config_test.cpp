#include "engine/wire/git_config.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

TEST(GitConfig, ReadsAFileAsPeopleSaveIt) {
  const auto settings = parse_git_config(
      "\xef\xbb\xbf# note\r\n[User] Name = Zoë \"Q; \\\"Z\\\"\" ; note\r\n\temail=a@\\\r\nexample.com  \r\n"
      "[includeIf \"gitdir:~/a]b/\"]\npath = x\n[core]\nbare");
  const std::vector<GitSetting> expected{{"user", "", "name", "Zoë Q; \"Z\""},
                                         {"user", "", "email", "a@example.com"},
                                         {"includeif", "\"gitdir:~/a]b/\"", "path", "x"},
                                         {"core", "", "bare", "true"}};
  EXPECT_EQ(settings, expected);
}

TEST(GitConfig, AFormattedSettingReadsBackAsItself) {
  const GitSetting setting{"diff", "\"a b\"", "xfuncname", " \\ \"#\n[http]\t"};
  EXPECT_EQ(parse_git_config(format_git_setting(setting)), std::vector{setting});
}

TEST(GitConfig, WhatMayHoldALoginIsNotShared) {
  const auto settings = parse_git_config(
      "[credential]\nhelper=a\n[http]\nextraHeader=a\n[url \"https://a:b@example.com\"]\ninsteadOf=a\n"
      "[github]\ntoken=a\n[user]\npassword=a\n[core]\nsshCommand=a\n[alias]\nup=a\n[unknown]\nkey=a");
  ASSERT_EQ(settings.size(), 8);
  for (const GitSetting& setting : settings) EXPECT_FALSE(setting.is_shareable()) << setting.section;
}

TEST(GitConfig, ABrokenFileEndsTheParse) {
  for (const char* text : {"[", "[a \"\\", "=", "\\", "[a]\n=\"\\"})
    EXPECT_TRUE(parse_git_config(text).empty()) << text;
}

}  // namespace
}  // namespace execgate
