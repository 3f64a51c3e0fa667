#include "launcher/kernel/tracer.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace execgate {
namespace {

// An interruption would show as EINTR in these.
constexpr int calls_that_do_not_restart[] = {
#ifdef SYS_epoll_wait
    SYS_epoll_wait,
#endif
    SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop, SYS_io_getevents};

Tracer::Stop stop_of(pid_t thread, int status) {
  using Kind = Tracer::Stop::Kind;
  const int signal = WSTOPSIG(status);
  switch (status >> 16) {
    case PTRACE_EVENT_EXEC:
      return {Kind::exec, thread, 0};
    case PTRACE_EVENT_STOP:
      return {signal == SIGTRAP ? Kind::interrupt : Kind::group_stop, thread, 0};
    default:
      return signal == (SIGTRAP | 0x80) ? Tracer::Stop{Kind::system_call, thread, 0}
                                        : Tracer::Stop{Kind::signal, thread, signal};
  }
}

}  // namespace

bool Tracer::is_free(pid_t process, pid_t thread) const {
  return std::ranges::none_of(tracees_, [&](const auto& entry) {
    return entry.second.process == process && entry.first != thread && entry.second.claim == Claim::process;
  });
}

void Tracer::when_free(const Target& target, std::function<void()> task) {
  const pid_t process = target.process();
  if (is_free(process, target.thread())) return task();
  waiting_.push_back({process, target.thread(), std::move(task)});
}

void Tracer::run_waiting() {
  for (size_t left = waiting_.size(); left > 0; --left) {
    Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    if (is_free(next.process, next.thread)) {
      next.task();
    } else {
      waiting_.push_back(std::move(next));
    }
  }
}

Result<> Tracer::attach(const Target& target, OnStop on_stop, Claim claim) {
  // A first thread vanishes without a status when a sibling execs, so only the kernel can say who is traced.
  const auto found = tracees_.find(target.thread());
  if (found != tracees_.end() && TRY(read_process_status(target.thread())).tracer == ::getpid()) {
    if (found->second.claim == Claim::thread && claim != Claim::process)
      return system_failure("cannot trace the caller", EBUSY);
  } else {
    const auto access = TRY(target.gain_access());
    const long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
    TRY(checked(::ptrace(PTRACE_SEIZE, target.thread(), 0, options), "cannot trace the caller"));
    tracees_[target.thread()] = {.process = target.process()};
  }
  redirect(target.thread(), std::move(on_stop), claim);
  return {};
}

void Tracer::redirect(pid_t thread, OnStop on_stop, Claim claim) {
  Tracee& tracee = tracees_.at(thread);
  tracee.on_stop = std::move(on_stop);
  tracee.claim = claim;
  tracee.timer = {};
}

bool Tracer::is_stopped(pid_t thread) {
  unsigned long ignored = 0;
  return ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &ignored) == 0;
}

void Tracer::interrupt(pid_t thread) {
  ::ptrace(PTRACE_INTERRUPT, thread, 0, 0);
}

void Tracer::interrupt_after(pid_t thread, EventLoop::Clock::duration delay) {
  tracees_.at(thread).timer = loop_.after(delay, [thread] { interrupt(thread); });
}

void Tracer::watch_for_failure(pid_t thread, int call_number) {
  // Interrupting at once could itself fail an exec on a network file system.
  constexpr std::chrono::milliseconds time_for_an_exec(200);
  tracees_.at(thread).timer = loop_.after(time_for_an_exec, [this, thread, call_number] {
    const int current = sleeping_call_of(thread).value_or(call_number);
    const bool must_wait = std::ranges::count(calls_that_do_not_restart, current) > 0;
    if (!must_wait) interrupt(thread);
    if (must_wait || current == call_number) watch_for_failure(thread, call_number);
    if (current != call_number) end_claim(thread);
  });
}

void Tracer::end_claim(pid_t thread) {
  const auto found = tracees_.find(thread);
  if (found == tracees_.end() || found->second.claim != Claim::process) return;
  found->second.claim = Claim::none;
  run_waiting();
}

void Tracer::stay_stopped(pid_t thread) {
  ::ptrace(PTRACE_LISTEN, thread, 0, 0);
}

void Tracer::resume_to_system_call(pid_t thread, int signal) {
  ::ptrace(PTRACE_SYSCALL, thread, 0, long{signal});
}

void Tracer::kill(pid_t thread) {
  redirect(thread, nullptr);
  // Unlike kill(), this needs no permission over a thread that changed its user.
  ::ptrace(PTRACE_KILL, thread, 0, 0);
  ::kill(thread, SIGKILL);
}

void Tracer::release(const Stop& stop) {
  redirect(stop.thread, nullptr);
  if (tracees_.at(stop.thread).held) {
    ::ptrace(stop.kind == Stop::Kind::group_stop ? PTRACE_LISTEN : PTRACE_CONT, stop.thread, 0,
             long{stop.signal});
  } else if (::ptrace(PTRACE_DETACH, stop.thread, 0, long{stop.signal}) == 0) {
    tracees_.erase(stop.thread);
  }
}

void Tracer::abandon(pid_t thread) {
  if (!tracees_.contains(thread)) return;
  redirect(thread, [this](const Stop& stop) { release(stop); });
  interrupt(thread);
}

void Tracer::hold(pid_t thread, std::shared_ptr<const Fd> memory) {
  tracees_.at(thread).held = std::move(memory);
}

std::shared_ptr<const Fd> Tracer::held_memory(pid_t thread) const {
  const auto found = tracees_.find(thread);
  return found == tracees_.end() ? nullptr : found->second.held;
}

bool Tracer::handle(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) {
    // A thread that dies in its exec may have the process's id by then, and its own is never reported.
    std::erase_if(tracees_,
                  [&](const auto& entry) { return entry.first == thread || entry.second.process == thread; });
    run_waiting();
    return false;
  }
  const Stop stop = stop_of(thread, status);
  unsigned long former_thread = 0;
  if (stop.kind == Stop::Kind::exec && ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &former_thread) != 0)
    return true;
  if (former_thread != 0 && static_cast<pid_t>(former_thread) != thread) {
    // The thread has taken the place of its process's first one, which vanishes without a status.
    tracees_[thread] = std::move(tracees_[static_cast<pid_t>(former_thread)]);
    tracees_.erase(static_cast<pid_t>(former_thread));
  }
  const auto found = tracees_.find(thread);
  // A child that asked its parent to trace it is let go; for any other child this fails.
  if (found == tracees_.end()) return ::ptrace(PTRACE_DETACH, thread, 0, long{stop.signal}) == 0;

  if (const OnStop on_stop = found->second.on_stop) {
    on_stop(stop);
  } else if (stop.kind == Stop::Kind::exec) {
    kill(thread);
  } else {
    release(stop);
  }
  run_waiting();
  return true;
}

}  // namespace execgate
