#pragma once

#include <deque>
#include <unordered_map>

#include "launcher/base/event_loop.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

// Traces threads of the sandbox for a moment each: across an exec, or to have one make a call.
class Tracer {
 public:
  struct Stop {
    enum class Kind { exec, system_call, interrupt, group_stop, signal };
    Kind kind;
    pid_t thread;  // after an exec, the process's id
    int signal;
  };
  // Must resume, release or kill the thread. Dropped without a call if the thread dies.
  using OnStop = std::function<void(const Stop&)>;

  // Until the next redirect() or release(): `thread` makes attach() fail for it, unless that claims the
  // process, and `process` holds back when_free() for its siblings.
  enum class Claim { none, thread, process };

  explicit Tracer(EventLoop& loop) : loop_(loop) {}

  // Runs `task` once no sibling of the target claims their process; attach() only from there. An exec must
  // claim it: it waits for its traced siblings to be reaped, while holding a lock that attaching needs.
  void when_free(const Target& target, std::function<void()> task);
  // Replaces `on_stop` where the thread is attached already. EPERM where another tracer has it.
  Result<> attach(const Target& target, OnStop on_stop, Claim claim = Claim::none);
  void redirect(pid_t thread, OnStop on_stop, Claim claim = Claim::none);

  static bool is_stopped(pid_t thread);
  static void interrupt(pid_t thread);
  void interrupt_after(pid_t thread, EventLoop::Clock::duration delay);
  // A failed exec gives its tracer no sign, so this looks now and then whether the thread is past the call.
  void watch_for_failure(pid_t thread, int call_number);
  // For a thread that is known to be past the call that claimed its process.
  void end_claim(pid_t thread);
  static void resume_to_system_call(pid_t thread, int signal = 0);
  // Keeps a thread in the stop of its process. SIGCONT is then reported as another stop.
  static void stay_stopped(pid_t thread);
  void kill(pid_t thread);
  // Lets a stopped thread go, with the signal that it was about to get.
  void release(const Stop& stop);
  // Lets a running thread go at its next stop, whatever that is.
  void abandon(pid_t thread);
  // While its `memory` is held, a thread stays attached when released: it could not be attached to again.
  void hold(pid_t thread, std::shared_ptr<const Fd> memory);
  std::shared_ptr<const Fd> held_memory(pid_t thread) const;

  // Takes a status from waitpid. False where it is not a stop of a traced thread.
  bool handle(pid_t thread, int status);

 private:
  struct Tracee {
    pid_t process = 0;
    OnStop on_stop{};
    Claim claim = Claim::none;
    std::shared_ptr<const Fd> held{};
    Subscription timer{};
  };
  bool is_free(pid_t process, pid_t thread) const;
  void run_waiting();

  struct Waiting {
    pid_t process;
    pid_t thread;
    std::function<void()> task;
  };
  EventLoop& loop_;
  std::unordered_map<pid_t, Tracee> tracees_;
  std::deque<Waiting> waiting_;
};

}  // namespace execgate
