#pragma once

#include <deque>

#include "launcher/decide/arbiter.hpp"
#include "launcher/gates/exec/exec_refusals.hpp"

namespace execgate {

// Takes an exec from its ruling to its verdict, whether the kernel or the shim reported it. A gate only reads
// the call, and lets it go on.
class ExecDecider {
 public:
  using ExecPtr = std::shared_ptr<JudgedExec>;
  ExecDecider(Arbiter& arbiter, const ExecJudge& judge) : arbiter_(arbiter), judge_(judge) {}

  // Answers a call whose exec could not be judged. `path` is as much as is known of it.
  void fail_unjudged(WaitingCall& call, const LineagePtr& caller, std::string_view path, const Error& error);
  // Refuses the call, or asks about it. `start` runs once it is allowed or approved, and must end in
  // record_start() or refuse().
  void decide(const WaitingCallPtr& call, const ExecPtr& exec, const std::function<void()>& start);
  // An allow is recorded only now, when the gate knows all about it. False where the call had to be refused.
  [[nodiscard]] bool record_start(WaitingCall& call, const JudgedExec& exec);
  void refuse(WaitingCall& call, const JudgedExec& exec, std::string cause);

 private:
  void start_when_safe(const WaitingCallPtr& call, const ExecPtr& exec, const std::function<void()>& start);
  void refuse(WaitingCall& call, const JudgedExec& exec, const Verdict& verdict);
  // Some shells and libraries go on along PATH after EPERM, and find the same file again as /bin/rm.
  bool repeats_a_refusal(pid_t thread, const JudgedExec& exec) const;

  struct Refused {
    pid_t thread = 0;
    LineagePtr lineage;
    std::string path;
    size_t argv_hash = 0;  // the arguments themselves may be megabytes
    EventLoop::Clock::time_point time;
  };
  Arbiter& arbiter_;
  const ExecJudge& judge_;
  std::deque<Refused> refused_;
};

}  // namespace execgate
