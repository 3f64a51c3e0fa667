#include <gmock/gmock.h>

#include "engine/commands/agent_detection.hpp"
#include "tests/engine/commands/judge_bench.hpp"

namespace execgate {
namespace {

std::string below_agent(JudgeBench& bench, const std::string& agent, Words lines) {
  bench.profile = detect_profile({agent}).name;
  lines.insert(lines.begin(), agent);
  return bench.chain(lines, launch_standing());
}

TEST(Housekeeping, IsOnlyWhatTheAgentItselfStarts) {
  JudgeBench bench;
  bench.policy.deny = {{.match = "git log *", .direct_only = true}};
  EXPECT_EQ(below_agent(bench, "opencode", {"GIT_DIR=x git -c a=b status -s"}), "allow profile");
  EXPECT_EQ(below_agent(bench, "opencode", {"git gc", "git repack"}), "allow profile");
  EXPECT_EQ(below_agent(bench, "opencode", {"git log"}), "deny rule");
  for (const Words& lines :
       {Words{"bash -c 'git status'", "=git status"}, Words{"git push"}, Words{"./git status"},
        Words{"git status", "./hook"}, Words{"git status", "sh -c x", "git config a b"},
        Words{"bash -c x", "opencode"}, Words{"LD_PRELOAD=x git status"}}) {
    EXPECT_EQ(below_agent(bench, "opencode", lines), "ask default") << lines.back();
  }
}

TEST(Housekeeping, ATrueCopyOfItsShellGetsNoPassInATool) {
  JudgeBench bench;
  EXPECT_EQ(below_agent(bench, "codex", {"bash -lc '# Snapshot file'", "wc -l"}), "allow profile");
  EXPECT_EQ(below_agent(bench, "codex", {"bash -lc '# Snapshot file'", "wc -l x"}), "ask default");
  EXPECT_EQ(below_agent(bench, "codex", {"CODEX_THREAD_ID=1 bash -lc '# Snapshot file'", "wc -l"}),
            "ask default");
  EXPECT_EQ(below_agent(bench, "codex", {"CODEX_THREAD_ID=1 git status"}), "ask default");
}

TEST(Housekeeping, AnApprovedAgentPassesNoGrant) {
  JudgeBench bench;
  bench.profile = "codex";
  EXPECT_EQ(bench.chain({"npx x", "sh -c codex", "codex", "bash -c x", "touch m"}, launch_standing()),
            "ask default");
  EXPECT_EQ(bench.chain({"bash -c codex", "=codex", "git status"}, launch_standing()), "allow profile");
  EXPECT_EQ(bench.chain({"bash -c x", "git status"}, launch_standing()), "ask default");
}

TEST(Housekeeping, ServersAndHooksMustBeAsTheUserWroteThem) {
  JudgeBench bench;
  bench.services = {{.argv = {"npx", "server"}, .environment = {"NODE_PATH=a"}}, {.shell_text = "fmt | tee"}};
  EXPECT_EQ(below_agent(bench, "claude", {"NODE_PATH=a npx server", "./bin/server"}), "allow grant");
  EXPECT_EQ(below_agent(bench, "claude", {"sh -c 'fmt | tee'", "fmt"}), "allow grant");
  for (const Words& lines : {Words{"NODE_PATH=b npx server"}, Words{"npx server x"},
                             Words{"bash -c x", "npx server"}, Words{"sh -c 'fmt | tee; x'", "fmt"}}) {
    EXPECT_EQ(below_agent(bench, "claude", lines), "ask default") << lines.front();
  }
}

TEST(Housekeeping, ClaudeCodesBuiltInToolsAreJudgedUnderTheirUsualNames) {
  JudgeBench bench;
  bench.files["ugrep"] =
      bench.files["bfs"] = {.path = "/usr/bin/claude", .real_path = "/usr/bin/claude", .genuine = true};
  bench.policy.allow = rules_of({"grep -n *", "find *"});
  bench.policy.deny = rules_of({"find * -delete"});
  EXPECT_EQ(below_agent(bench, "claude", {"bash -c x", "ugrep -G --ignore-files --hidden -I -n a"}),
            "allow rule");
  EXPECT_EQ(below_agent(bench, "claude", {"bash -c x", "ugrep -n --filter=x a", "x"}), "ask default");
  EXPECT_EQ(below_agent(bench, "claude", {"bash -c x", "bfs -S dfs . -delete"}), "deny rule");
}

TEST(Profiles, AreDetected) {
  EXPECT_EQ(detect_profile({"/opt/claude", "-p"}).name, "claude-code");
  EXPECT_EQ(detect_profile({"env", "A=b", "npx", "-y", "@openai/codex@latest"}).name, "codex");
  EXPECT_EQ(detect_profile({"timeout", "600", "env", "-u", "A", "gemini"}).name, "gemini");
  EXPECT_EQ(detect_profile({"timeout", "600", "grep", "claude"}).name, "none");
  EXPECT_EQ(detect_profile({"grep", "claude"}).name, "none");
  EXPECT_EQ(detect_profile({}).name, "none");
}

}  // namespace
}  // namespace execgate
