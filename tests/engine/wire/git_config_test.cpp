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

TEST(GitConfig, ABrokenFileEndsTheParse) {
  for (const char* text : {"[", "[a \"\\", "=", "\\", "[a]\n=\"\\"})
    EXPECT_TRUE(parse_git_config(text).empty()) << text;
}

}  // namespace
}  // namespace execgate
