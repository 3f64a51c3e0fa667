#include <gmock/gmock.h>

#include <filesystem>

#include "launcher/base/temporary_folder.hpp"
#include "launcher/gates/exec/exec_decider.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Judges execs of real files, as if this process made them. Only `ws` is the agent's to write.
class ExecJudgeTest : public testing::Test {
 protected:
  std::string write(const std::string& name, std::string_view text, mode_t mode = 0755) {
    const std::string path = root + "/" + name;
    EXPECT_TRUE(make_folders(std::string(folder_of(path))) && replace_file(path, text, mode));
    return path;
  }

  Result<JudgedExec> judge(const std::string& path, Words arguments = {}) {
    if (!judge_) {
      const Environment environment({"PATH=" + root + "/bin:" + root + "/ws/on-path"});
      judge_.emplace(policy, CommandContext{*find_profile("none"), environment, root + "/ws"},
                     [this](const std::string& file) { return is_within(file, root + "/ws"); });
    }
    arguments.insert(arguments.begin(), path);
    return judge_->judge(self, caller, TRY(ExecFile::open(self, AT_FDCWD, path, 0)),
                         {std::move(arguments), {}});
  }
  Decision decision(const std::string& path) { return judge(path).value().ruling.decision; }

  TemporaryFolder folder = TemporaryFolder::create(Environment(), "/none").value();
  std::string root = real_path(folder.path()).value();
  Policy policy;
  Target self{::getpid()};
  LineagePtr caller = std::make_shared<Lineage>();

 private:
  std::optional<ExecJudge> judge_;
};

TEST_F(ExecJudgeTest, TheImageFollowsInterpretersAsTheKernelDoes) {
  const std::string inner = write("bin/inner", "#!/bin/sh -e\n");
  const std::string outer = write("bin/outer", "#!" + inner + " a b\n");
  const ExecImage image = judge(outer, {"c"}).value().image;
  EXPECT_THAT(image.argv, ElementsAre("/bin/sh", "-e", inner, "a b", outer, "c"));
  EXPECT_EQ(image.executable->program.real_path, real_path("/bin/sh").value());
}

TEST_F(ExecJudgeTest, WhatTheKernelWouldRefuseIsNoDecision) {
  const std::pair<std::string, int> cases[] = {{root + "/absent", ENOENT},
                                               {root, EACCES},
                                               {write("plain", "#!/bin/sh\n", 0644), EACCES},
                                               {write("text", "echo\n"), ENOEXEC},
                                               {write("orphan", "#!/absent\n"), ENOENT},
                                               {write("loop", "#!" + root + "/loop\n"), ELOOP}};
  for (const auto& [path, code] : cases) {
    const auto exec = judge(path);
    ASSERT_FALSE(exec) << path;
    EXPECT_EQ(exec.error().code, code) << path;
    EXPECT_TRUE(is_callers_own(exec.error()));
  }
}

TEST_F(ExecJudgeTest, ADeniedProgramIsKnownByItsBytesAndItsLinks) {
  policy.deny = {{.match = "tool *"}};
  std::filesystem::create_symlink(write("bin/tool", "#!/bin/sh\n# a\n"), root + "/link");
  EXPECT_EQ(decision(root + "/link"), Decision::deny);
  EXPECT_EQ(decision(write("ws/copy", "#!/bin/sh\n# a\n")), Decision::deny);
  EXPECT_EQ(decision(write("ws/other", "#!/bin/sh\n# b\n")), Decision::allow);
}

TEST_F(ExecJudgeTest, AFileOfTheAgentsAnswersToItsNameOnlyWhileUnchanged) {
  policy.fallback = {Decision::deny};
  policy.allow = {{.match = "a"}, {.match = "b"}};
  const Words names{"ws/on-path/a", "ws/.venv/bin/b"};
  for (const std::string& name : names) write(name, "#!/bin/sh\n");
  for (const std::string& name : names) EXPECT_EQ(decision(root + "/" + name), Decision::allow) << name;
  for (const std::string& name : names)
    EXPECT_EQ(decision(write(name, "#!/bin/sh\n:\n")), Decision::deny) << name;
  EXPECT_EQ(decision(write("ws/.venv/bin/a", "#!/bin/sh\n")), Decision::deny);
  EXPECT_EQ(decision(write("bin/a", "#!/bin/sh\n")), Decision::allow);
}

TEST_F(ExecJudgeTest, ALongChainKeepsItsEnds) {
  for (char name = 'a'; name <= 'l'; ++name)
    caller = std::make_shared<Lineage>(judge(write({name}, "#!/bin/sh\n")).value().lineage);
  EXPECT_THAT(caller->chain, ElementsAre("a", "b", "c", "...", "i", "j", "k", "l"));
}

// Notes how it is answered.
struct NotedCall final : WaitingCall {
  const Target& target() const override { return self; }
  bool is_waiting() const override { return true; }
  void succeed(int64_t /*value*/) override { outcome = "succeeded"; }
  void fail(int code) override { outcome = fmt::format("failed with {}", code); }
  void refuse(std::string_view message, int /*code*/) override { outcome = message; }
  void park(Interruption /*interruption*/, std::function<void()> abandon) override {
    on_abandoned = std::move(abandon);
  }

  Target self{::getpid()};
  std::string outcome;
  std::function<void()> on_abandoned;
};

class ExecDeciderTest : public ExecJudgeTest {
 protected:
  std::shared_ptr<NotedCall> decide(const std::string& path) {
    const auto call = std::make_shared<NotedCall>();
    const auto exec = std::make_shared<JudgedExec>(judge(path).value());
    decider.decide(call, exec, [this, &noted = *call, exec] {
      if (decider.record_start(noted, *exec)) noted.outcome = "started";
    });
    return call;
  }
  std::ptrdiff_t records() const {
    return std::ranges::count(read_file(root + "/log", 1 << 20).value(), '\n');
  }

  std::unique_ptr<EventLoop> loop = EventLoop::create().value();
  Desk desk{*loop, SavedApprovals({root, root, root, root, root}, root), {}};
  AuditLog audit{open_file(root + "/log", O_WRONLY | O_CREAT, 0600).value(), root + "/log", 4000};
  PolicyInForce in_force{std::make_shared<Policy>()};
  Arbiter arbiter{desk, audit, in_force};
  ExecJudge without_snapshots{policy, {*find_profile("none"), {}, root}, {}};
  ExecDecider decider{arbiter, without_snapshots};
};

TEST_F(ExecDeciderTest, ASearchOfPathIsRefusedAloudOnce) {
  policy.deny = {{.match = "tool"}};
  const std::string tool = write("bin/tool", "#!/bin/sh\n");
  const auto first = std::make_shared<JudgedExec>(judge(tool).value());
  const auto second = std::make_shared<JudgedExec>(*first);
  second->image.kernel_name = "/elsewhere/tool";
  const auto call = std::make_shared<NotedCall>();
  for (const auto& [exec, outcome] :
       {std::pair(first, "denied: tool"), {second, "failed with 1"}, {first, "denied: tool"}}) {
    decider.decide(call, exec, [] { FAIL(); });
    EXPECT_THAT(call->outcome, HasSubstr(outcome));
  }
  EXPECT_EQ(records(), 2);
}

TEST_F(ExecDeciderTest, NothingStartsWithoutItsRecord) {
  const std::string tool = write("bin/tool", "#!/bin/sh\n");
  int started = 0;
  while (started < 100 && decide(tool)->outcome == "started") ++started;
  EXPECT_THAT(started, testing::AllOf(testing::Gt(0), testing::Lt(100), testing::Le(records())));
  EXPECT_THAT(decide(tool)->outcome, HasSubstr("denied"));
}

TEST_F(ExecDeciderTest, AQuestionParksTheCall) {
  policy.ask = {{.match = "tool"}};
  const auto call = decide(write("bin/tool", "#!/bin/sh\n"));
  EXPECT_EQ(call->outcome, "");
  ASSERT_TRUE(call->on_abandoned);
  call->on_abandoned();
  EXPECT_EQ(records(), 0);
}

TEST_F(ExecDeciderTest, OnlyOurOwnFailureToJudgeIsRecorded) {
  NotedCall call;
  decider.fail_unjudged(call, caller, "a", {"absent", ENOENT});
  EXPECT_EQ(call.outcome, "failed with 2");
  decider.fail_unjudged(call, caller, "a", {"unreadable", EPERM});
  EXPECT_THAT(call.outcome, HasSubstr("denied: a: unreadable"));
  EXPECT_EQ(records(), 1);
}

}  // namespace
}  // namespace execgate
