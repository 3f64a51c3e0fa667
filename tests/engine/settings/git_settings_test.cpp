#include "engine/settings/git_settings.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

TEST(GitSettings, WhatMayHoldALoginIsNotShared) {
  const auto settings = parse_git_config(
      "[credential]\nhelper=a\n[http]\nextraHeader=a\n[url \"https://a:b@example.com\"]\ninsteadOf=a\n"
      "[github]\ntoken=a\n[user]\npassword=a\n[lfs]\ntoken=a\n[unknown]\nkey=a");
  ASSERT_EQ(settings.size(), 7);
  for (const GitSetting& setting : settings)
    EXPECT_FALSE(shareable_git_setting(setting, true)) << setting.section;
}

TEST(GitSettings, WhatLeadsToSshNeedsTheAgent) {
  for (const GitSetting& setting :
       parse_git_config("[core]\nsshCommand=a\n[url \"git@a.test:\"]\ninsteadOf=https://a.test/")) {
    EXPECT_EQ(shareable_git_setting(setting, true), setting);
    EXPECT_FALSE(shareable_git_setting(setting, false)) << setting.section;
  }
}

}  // namespace
}  // namespace execgate
