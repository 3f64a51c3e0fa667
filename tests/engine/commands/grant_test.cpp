#include <gmock/gmock.h>

#include "tests/engine/commands/judge_bench.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;

constexpr const char* rm_shim = "/s/rm-guard/1/rm";

class GrantTest : public testing::Test {
 protected:
  GrantTest() {
    bench.files["/bin/sh"] = {.path = "/bin/sh", .real_path = "/usr/bin/dash", .genuine = true};
    bench.files[rm_shim] = {.path = rm_shim, .real_path = rm_shim, .shebang = {"/bin/sh"}};
  }
  void ask_about_direct_rm() {
    bench.policy.fallback = {Decision::allow};
    bench.policy.ask = {{.match = "rm -r *", .direct_only = true}};
  }
  std::string from_root(const Words& lines) { return bench.chain(lines, launch_standing()); }
  static std::string shell(const std::string& text) { return "bash -c " + shell_quoted(text); }
  static std::string as_claude_runs(const std::string& text) {
    return shell("source /s/a.sh || true && eval " + shell_quoted(text) + " < /dev/null && pwd -P >| /t/cwd");
  }

  JudgeBench bench;
};

TEST_F(GrantTest, AnAgentPassesNoneWhereverItStarts) {
  ask_about_direct_rm();
  bench.policy.allow = rules_of({"claude *", "timeout 5 codex *"});
  bench.files["ai"] = {.path = "/usr/bin/ai", .real_path = "/h/claude/versions/2.1", .genuine = true};
  for (const char* agent : {"claude", "codex", "opencode", "gemini", "grok", "ai", "node /usr/bin/gemini",
                            "node node_modules/@anthropic-ai/claude-code/cli.js"}) {
    EXPECT_EQ(from_root({"make", "npm run a", "sh -c a", agent, "bash -c a", "rm -r a"}), "ask rule")
        << agent;
    EXPECT_EQ(from_root({"make", "npm run a", agent, "git status"}), "allow profile") << agent;
    EXPECT_EQ(from_root({"make", agent, "bash -c a", "make", "rm -r a"}), "allow grant") << agent;
  }
  EXPECT_EQ(from_root({"claude", "bash -c a", "rm -r a"}), "ask rule");
  EXPECT_EQ(from_root({"timeout 5 codex", "codex", "bash -c a", "rm -r a"}), "ask rule");
  for (const char* other : {"node gemini.js", "cat claude", "/usr/lib/node_modules/@openai/codex/rg"})
    EXPECT_EQ(bench.chain({"make", other, "rm -r a"}), "allow grant") << other;
}

TEST_F(GrantTest, TheDefaultGivesNoneToWhatTheRootCommandBecomes) {
  ask_about_direct_rm();
  bench.add_script("wrapper", {"/bin/sh"});
  for (Words lines :
       {Words{"wrapper", "=other"}, Words{"wrapper -p x", "other -v -p x"}, Words{"timeout 5 other", "other"},
        Words{"env A=b wrapper", "=wrapper", "=other"}, Words{"bash -c 'cd a && exec other'", "=other"}}) {
    lines.emplace_back("rm -r a");
    EXPECT_EQ(from_root(lines), "ask rule") << lines[0];
  }
  EXPECT_EQ(from_root({"bash -c make", "=make", "rm -r a"}), "allow grant");
  EXPECT_EQ(from_root({"wrapper", "make", "rm -r a"}), "allow grant");
  const Standing root = bench.judge("wrapper a", launch_standing()).standing;
  EXPECT_TRUE(includes(bench.judge("other a", root).standing, root));
  EXPECT_FALSE(includes(bench.judge("sh -c b", root).standing, root));
}

TEST_F(GrantTest, AnAgentsShimIsSeenThroughAndGainsNothing) {
  bench.policy.ask = {{.match = "rm -r *", .direct_only = true}};
  bench.policy.allow = rules_of({"make"});
  const std::string make = "PATH=/s/rm-guard/1:/usr/bin make";
  const std::string shim = std::string(rm_shim) + " -r a";
  EXPECT_EQ(bench.chain({shim}), "allow profile");
  EXPECT_EQ(bench.chain({shim, "=rm -r a"}), "ask rule");
  EXPECT_EQ(bench.chain({make, shim, "=" + shim, "=rm -r a"}), "allow grant");
  EXPECT_EQ(bench.chain({make, shim, "=rm -r b"}), "ask rule");
  EXPECT_EQ(bench.chain({make, shim, "=LD_PRELOAD=x rm -r a"}), "ask rule");
  EXPECT_EQ(bench.chain({make, shim, "=./rm -r a"}), "ask rule");
  EXPECT_EQ(bench.chain({make, shim, "touch m"}), "ask default");
  bench.files[rm_shim].shebang = {"/usr/bin/python3"};
  EXPECT_EQ(bench.chain({rm_shim}), "ask default");
}

TEST_F(GrantTest, ShellSyntaxMeansTheModelsText) {
  bench.policy.deny = rules_of({"* && *", "* > *", "* ; *"});
  const auto codex = [](const std::string& text) {
    return shell("__CODEX_SNAPSHOT_A=1; a && b\n\nexec " + shell(text));
  };
  const auto gemini = [](const std::string& text) {
    return shell("shopt -u a; _bgpids_file=/a\n(\n  trap 'jobs -p > a' EXIT\n" + text +
                 "\n)\n__code=$?\nexit");
  };
  EXPECT_EQ(bench.judge(as_claude_runs("ls 'a b'"), bench.judge("claude").standing).target,
            shell("ls 'a b'"));
  EXPECT_EQ(bench.chain({"claude", as_claude_runs("ls")}), "allow carrier");
  EXPECT_EQ(bench.chain({"claude", shell("a > b && env")}), "allow carrier");
  EXPECT_EQ(bench.chain({"claude", as_claude_runs("a && env")}), "deny rule");
  EXPECT_EQ(bench.chain({"claude", "bash -c a", as_claude_runs("ls")}), "deny rule");
  EXPECT_EQ(bench.chain({"codex", codex("ls"), "=" + shell("ls")}), "allow carrier");
  EXPECT_EQ(bench.chain({"codex", codex("a && b"), "=" + shell("a && b")}), "deny rule");
  EXPECT_EQ(bench.chain({"gemini", gemini("ls")}), "allow carrier");
  EXPECT_EQ(bench.chain({"gemini", gemini("ls > a")}), "deny rule");
}

TEST_F(GrantTest, AnAllowWithShellSyntaxCoversNothingOfTheAgentsOwnText) {
  bench.policy.allow = rules_of({"make a && ./b c"});
  const std::string line = as_claude_runs("make a && ./b c");
  EXPECT_EQ(bench.chain({"claude", line, "make a", "cc"}), "allow grant");
  EXPECT_EQ(bench.chain({"claude", line, "./b c"}), "allow grant");
  EXPECT_EQ(bench.chain({"claude", line, "make b"}), "ask default");
}

TEST_F(GrantTest, PlumbingIsNoCommandOfTheAgents) {
  bench.policy.fallback = {Decision::allow};
  bench.policy.deny = rules_of({"git reset --hard *", "git push *", "cargo check *"});
  bench.add_script("npm", {"/usr/bin/env", "node"});
  for (Words lines :
       {Words{"git stash"}, Words{"git -c a=b worktree add a"}, Words{"make", "git pull", "git merge"},
        Words{"git st", "git stash"}, Words{"pip install a"}, Words{"npm i", "=node /usr/bin/npm i"}}) {
    lines.emplace_back("git reset --hard");
    EXPECT_THAT(bench.chain(lines), testing::StartsWith("allow")) << lines[0];
  }
  EXPECT_EQ(bench.chain({"cargo clippy", "=cargo-clippy clippy", "cargo check"}), "allow grant");
  for (Words lines :
       {Words{"git nuke"}, Words{"git commit", "./hook"}, Words{"git rebase", "sh -c a"},
        Words{"git submodule--helper foreach git reset --hard"}, Words{"./git stash"},
        Words{"LD_PRELOAD=x git stash"}, Words{"go generate"}, Words{"go install -toolexec=git"}}) {
    lines.emplace_back("git reset --hard");
    EXPECT_EQ(bench.chain(lines), "deny rule") << lines[0];
  }
  EXPECT_EQ(bench.chain({"git stash", "git push"}), "deny rule");
}

TEST_F(GrantTest, ARuleAgainstAWholeProgramHoldsForPlumbing) {
  bench.policy.deny = rules_of({"git *"});
  EXPECT_EQ(bench.chain({"pip install a", "git clone a"}), "deny rule");
}

TEST_F(GrantTest, WhatAnAliasStartsIsDirect) {
  ask_about_direct_rm();
  EXPECT_EQ(bench.chain({"git -C a nuke", "sh -c a", "rm -r a"}), "ask rule");
  EXPECT_EQ(bench.chain({"git commit", "./hook", "rm -r a"}), "allow grant");
}

TEST_F(GrantTest, ProgramsThatTheCallerChose) {
  bench.policy.allow =
      rules_of({"npm run *", "pnpm *", "make *", "just *", "ninja *", "mvn *", "tool *", "node *"});
  for (const char* line : {"npm run env other a", "pnpm run env other", "npm run x -- other a", "make -f -",
                           "make --file=/dev/fd/63", "make -f ../../tmp/x", "make 'A=-wrapper other,a'",
                           "A='other a' make", "just -c x", "ninja -f /dev/stdin", "mvn exec:exec",
                           "tool --with='other a'", "tool 'other a'", "node --input-type module"}) {
    EXPECT_EQ(bench.chain({line, "other a"}), "ask default") << line;
  }
  for (const char* line : {"npm run other -- a", "make -f sub/b.mk", "make -f /ws/b.mk other a", "CI=1 make",
                           "DIR=/home/u/other make", "tool other", "node --test"}) {
    EXPECT_EQ(bench.chain({line, "other a"}), "allow grant") << line;
  }
}

TEST_F(GrantTest, ReadingCommandsCoverOnlyGitAndAPager) {
  bench.policy.allow = rules_of({"git *", "nice git *"});
  for (const Words& start : {Words{"git diff"}, Words{"git -C a log -p"}, Words{"git stash list"},
                             Words{"git status"}, Words{"nice git show", "=git show"}}) {
    const auto then = [&](Words lines) {
      lines.insert(lines.begin(), start.begin(), start.end());
      return bench.chain(lines);
    };
    EXPECT_EQ(then({"sh -c 'less -R'", "=less -R"}), "allow grant") << start[0];
    EXPECT_EQ(then({"git log"}), "allow grant") << start[0];
    EXPECT_EQ(then({"sh -c a", "touch m"}), "ask default") << start[0];
    EXPECT_EQ(then({"less", "sh -c a", "touch m"}), "ask default") << start[0];
    EXPECT_EQ(then({"./less"}), "ask default") << start[0];
  }
  EXPECT_FALSE(includes(bench.judge("git diff").standing, bench.judge("git commit").standing));
}

TEST_F(GrantTest, GlobsBindEveryOperand) {
  bench.policy.allow = rules_of({"rm .cache-*", "cat *.md", "git branch -D tmp*", "deploy test-*", "git log*",
                                 "npm run test:*", "docker compose up*", "ls -l*", "bin/*"});
  for (const char* line : {"rm .cache-1 .cache-2", "cat a.md b/c.md", "git branch -D tmp1", "git log -p a",
                           "npm run test:a -- b", "docker compose up -d", "ls -la a", "bin/ci --fast"}) {
    EXPECT_EQ(bench.chain({line}), "allow rule") << line;
  }
  for (const char* line : {"rm .cache-1 -r src", "rm .cache-1/../a", "cat .env a.md", "cat --a=b.md",
                           "git branch -D tmp1 main", "deploy test-1 prod", "other/ci bin/a"}) {
    EXPECT_EQ(bench.chain({line}), "ask default") << line;
  }
}

TEST_F(GrantTest, UnseenCode) {
  bench.policy.ask = rules_of({"sh *"});
  for (const char* line : {"python3 -",
                           "python3",
                           "python3 -u",
                           "node -r a",
                           "perl -w",
                           "bash /dev/fd/63",
                           "sh",
                           "sh -s a",
                           "make -f -",
                           "awk -f /dev/stdin a",
                           "sqlite3 a.db",
                           "psql -h a b",
                           "uv run python -",
                           "uv run -",
                           "ssh a",
                           "ssh a bash -s",
                           "docker exec -i a sh",
                           "kubectl apply -f -",
                           "deno run -",
                           "npx tsx"}) {
    EXPECT_TRUE(bench.judge(line).has_unseen_code) << line;
  }
  for (const char* line : {"python3 a.py -", "python3 -c a -", "python3 -m a", "python3 -V", "node --version",
                           "sh -c a", "cat -", "psql -c a", "sqlite3 a.db b", "ssh a ls", "uv run a.py"}) {
    EXPECT_FALSE(bench.judge(line).has_unseen_code) << line;
  }
}

TEST_F(GrantTest, PrefixesThatMayBeApproved) {
  const std::pair<const char*, const char*> cases[] = {{"git commit -m a", "git commit *"},
                                                       {"git checkout main", "git checkout *"},
                                                       {"git stash drop 1", "git stash drop *"},
                                                       {"npm run test -- a", "npm run test *"},
                                                       {"npm install a", "npm install *"},
                                                       {"gh pr view 1", "gh pr view *"},
                                                       {"docker compose up a", "docker compose up *"},
                                                       {"python3 -m pytest a", "python3 -m pytest *"},
                                                       {"npx tsc -p a", "npx tsc *"},
                                                       {"make all", "make *"},
                                                       {"./tool -v", "/ws/tool *"},
                                                       {"tool db drop", "tool db drop *"},
                                                       {"git -C a commit", ""},
                                                       {"git rebase -x a", ""},
                                                       {"git --version", ""},
                                                       {"rm a", ""},
                                                       {"find . -delete", ""},
                                                       {"curl a", ""},
                                                       {"python3 -c a", ""},
                                                       {"python3 -", ""},
                                                       {"sed s/a/b/", ""},
                                                       {"LD_PRELOAD=a ls", ""}};
  for (const auto& [line, prefix] : cases) EXPECT_EQ(bench.judge(line).prefix, prefix) << line;
}

TEST_F(GrantTest, NoPrefixHidesASecondRule) {
  bench.policy.ask = rules_of({"git push *", "git push --force *"});
  EXPECT_EQ(bench.judge("git push a").prefix, "git push *");
  EXPECT_EQ(bench.judge("git push -f a").prefix, "");
}

TEST_F(GrantTest, AQuestionHasTheVariablesThatTheCallerSet) {
  const Standing tool = bench.judge("CLAUDECODE=1 bash -c a", bench.judge("claude").standing).standing;
  EXPECT_THAT(bench.judge("CLAUDECODE=1 SHLVL=2 PYTHONPATH=a DB=b npm run c", tool).variables,
              ElementsAre("DB=b"));
}

}  // namespace
}  // namespace execgate
