#include "engine/files/path_rules.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

PathRules usual_rules(Setting file_write = {Decision::allow}) {
  return {{"/home/u/ws"},
          file_write,
          {{"/etc"}, {"/dev/null", Access::device}, {"/tmp/own", Access::write}},
          {{"/home/u/.state"}, {"/etc/execgate", false}}};
}

TEST(PathRules, TheDefaultPostureNeedsOnlyLandlock) {
  const PathRules rules = usual_rules();
  EXPECT_EQ(rules.brokering(), Brokering::none);
  EXPECT_TRUE(rules.may_read("/etc/passwd"));
  EXPECT_FALSE(rules.may_read("/home/u/ws2"));
  EXPECT_EQ(rules.judge_write("/home/u/ws/.git/hooks/pre-commit").decision, Decision::allow);
  EXPECT_EQ(rules.judge_write("/etc/passwd").decision, Decision::deny);
  EXPECT_EQ(rules.judge_write("/dev/null").decision, Decision::deny);
}

TEST(PathRules, OnlyAShieldInsideAGrantCostsAnything) {
  PathRules rules = usual_rules();
  rules.protected_paths.push_back({"/home/u/.ssh"});
  EXPECT_EQ(rules.brokering(), Brokering::none);
  rules.protected_paths.push_back({"/home/u/ws/control", false});
  EXPECT_EQ(rules.brokering(), Brokering::changes);
  rules.protected_paths.push_back({"/etc/private"});
  EXPECT_EQ(rules.brokering(), Brokering::changes_and_reads);
}

TEST(PathRules, AShieldWinsAndPinsTheFoldersAboveIt) {
  PathRules rules = usual_rules();
  rules.protected_paths.push_back({"/home/u/ws/app/keys"});
  rules.grants.push_back({"/home/u/ws/app/keys/public", Access::write});
  EXPECT_FALSE(rules.may_read("/home/u/ws/app/keys/public/a"));
  EXPECT_EQ(rules.judge_write("/home/u/ws/app/keys/public/a").decision, Decision::deny);
  EXPECT_EQ(rules.judge_write("/home/u/ws/app").decision, Decision::allow);
  EXPECT_EQ(rules.judge_replacement("/home/u/ws/app").decision, Decision::deny);
  EXPECT_EQ(rules.judge_replacement("/home/u/ws/app/keys2").decision, Decision::allow);
}

TEST(PathRules, TheEdgeOfAGrantCannotBeReplaced) {
  EXPECT_EQ(usual_rules().judge_replacement("/tmp/own").decision, Decision::deny);
  EXPECT_EQ(usual_rules().judge_replacement("/tmp/own/a").decision, Decision::allow);
}

TEST(PathRules, FileWriteYieldsOnlyToAGrantOfAPartOfTheWorkspace) {
  PathRules rules = usual_rules({Decision::ask, Layer::run});
  for (const char* path : {"/", "/home/u/ws", "/home/u/ws/build"}) {
    rules.grants.push_back({path, Access::write, path, Layer::run});
  }
  EXPECT_EQ(rules.judge_write("/home/u/ws/a").decision, Decision::ask);
  EXPECT_EQ(rules.judge_write("/home/u/ws/build/a").decision, Decision::allow);
  EXPECT_EQ(rules.judge_replacement("/home/u/ws").decision, Decision::deny);
  rules.file_write.is_organisations = true;
  EXPECT_EQ(rules.judge_write("/home/u/ws/build/a").decision, Decision::ask);
}

}  // namespace
}  // namespace execgate
