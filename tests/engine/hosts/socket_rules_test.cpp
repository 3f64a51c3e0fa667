#include "engine/hosts/socket_rules.hpp"

#include <gmock/gmock.h>

namespace execgate {
namespace {

bool is_opened(const LocatedEntry& entry, const SocketFacts& socket) {
  return judge_socket({&entry, 1}, socket).decision == Decision::allow;
}

TEST(SocketRules, AnEntryOpensItsFileItsFolderOrItsName) {
  EXPECT_TRUE(is_opened({{"/link"}, "/run/a"}, {"/run/a"}));
  EXPECT_TRUE(is_opened({{"/run"}, "/run"}, {"/run/a"}));
  EXPECT_FALSE(is_opened({{"/run/a"}, "/run/a"}, {"/run/ab"}));
  EXPECT_TRUE(is_opened({{"@a"}}, {"@a"}));
  EXPECT_FALSE(is_opened({{"@a"}}, {"@a/b"}));
  EXPECT_FALSE(is_opened({{"@a"}}, {"/run/a"}));
  EXPECT_FALSE(is_opened({{"/"}, "/"}, {"@a"}));
}

TEST(SocketRules, ALinkOfTheSandboxLeadsOnlyToWhereItWrites) {
  const LocatedEntry planted{{"/ws/link"}, "/elsewhere/a", true};
  EXPECT_FALSE(is_opened(planted, {"/elsewhere/a"}));
  EXPECT_TRUE(is_opened(planted, {.place = "/elsewhere/a", .agent_may_write = true}));
}

TEST(SocketRules, NoEntryOpensADaemonOrAControlSocket) {
  const LocatedEntry all{{"/"}, "/"};
  EXPECT_FALSE(is_opened(all, {"/run/docker.sock"}));
  EXPECT_FALSE(is_opened(all, {.place = "/run/a", .is_daemon_file = true}));
  EXPECT_FALSE(is_opened(all, {.place = "/run/a", .is_control_socket = true}));
  Environment environment;
  environment.set("DOCKER_HOST", "unix:///run/engine");
  EXPECT_THAT(container_daemon_paths(7, environment),
              testing::IsSupersetOf({"/run/engine", "/run/user/7/docker.sock"}));
}

}  // namespace
}  // namespace execgate
