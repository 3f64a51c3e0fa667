#include "launcher/gates/exec/exec_decider.hpp"

namespace execgate {
namespace {

constexpr std::chrono::seconds time_for_a_path_search(5);
constexpr size_t max_refusals_remembered = 256;

size_t hash_of(const Words& argv) {
  return std::hash<std::string>()(join(argv, std::string_view("\0", 1)));
}

}  // namespace

void ExecDecider::fail_unjudged(WaitingCall& call, const LineagePtr& caller, std::string_view path,
                                const Error& error) {
  if (is_callers_own(error)) return call.fail(error.code);
  if (!call.is_waiting()) return;
  const Action action{ActionKind::command, shell_quoted(path), call.target().process(), caller};
  call.refuse(arbiter_.record(action, error_ruling(error.message)).refusal);
}

void ExecDecider::decide(const WaitingCallPtr& call, const ExecPtr& exec,
                         const std::function<void()>& start) {
  if (exec->ruling.decision == Decision::allow) return start_when_safe(call, exec, start);
  if (!call->is_waiting()) return;
  if (repeats_a_refusal(call->target().thread(), *exec)) return call->fail(EPERM);
  const auto on_verdict = [this, call, exec, start](const Verdict& verdict) {
    verdict.allowed ? start_when_safe(call, exec, start) : refuse(*call, *exec, verdict);
  };
  Arbiter::park_until_answered(call, arbiter_.settle(exec->action, exec->ruling, on_verdict));
}

void ExecDecider::start_when_safe(const WaitingCallPtr& call, const ExecPtr& exec,
                                  const std::function<void()>& start) {
  judge_.before_start(exec->action.argv);
  if (!exec->is_destructive || !judge_.before_destructive) return start();
  call->park(WaitingCall::Interruption::ending_signals, [] {});
  judge_.before_destructive(exec->action.target, [this, call, exec, start](const Result<>& saved) {
    if (!call->is_waiting()) return;
    saved ? start() : refuse(*call, *exec, "no snapshot could be taken first: " + saved.error().message);
  });
}

bool ExecDecider::record_start(WaitingCall& call, const JudgedExec& exec) {
  // An approval was recorded with its answer.
  if (exec.ruling.decision != Decision::allow) return true;
  const Verdict verdict = arbiter_.record(exec.action, exec.ruling);
  if (!verdict.allowed) refuse(call, exec, verdict);
  return verdict.allowed;
}

void ExecDecider::refuse(WaitingCall& call, const JudgedExec& exec, std::string cause) {
  refuse(call, exec, arbiter_.record(exec.action, error_ruling(std::move(cause))));
}

void ExecDecider::refuse(WaitingCall& call, const JudgedExec& exec, const Verdict& verdict) {
  if (refused_.size() == max_refusals_remembered) refused_.pop_back();
  refused_.push_front({call.target().thread(), exec.action.lineage, exec.image.kernel_name,
                       hash_of(exec.action.argv), EventLoop::Clock::now()});
  call.refuse(verdict.refusal);
}

bool ExecDecider::repeats_a_refusal(pid_t thread, const JudgedExec& exec) const {
  const auto last = std::ranges::find(refused_, thread, &Refused::thread);
  if (last == refused_.end() || EventLoop::Clock::now() - last->time > time_for_a_path_search) return false;
  return last->lineage == exec.action.lineage && last->path != exec.image.kernel_name &&
         base_name(last->path) == base_name(exec.image.kernel_name) &&
         last->argv_hash == hash_of(exec.action.argv);
}

}  // namespace execgate
