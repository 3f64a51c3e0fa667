#pragma once

#include "launcher/decide/desk.hpp"
#include "launcher/kernel/view.hpp"
#include "launcher/terminal/output_pipes.hpp"

namespace execgate {

// The root command's place in job control, and the prompt where there is a terminal to show it on.
class Terminal {
 public:
  enum class Prompt { on, off };
  static Result<std::unique_ptr<Terminal>> create(EventLoop& loop, const View& view, Desk& desk,
                                                  Prompt prompt, bool audit_on_stderr);
  // Runs once every process in the sandbox has ended.
  virtual ~Terminal() = default;

  // Runs in execgate's child before anything else, with all signals blocked: no allocation.
  // Returns null, or what failed, with errno set. Only the process that returns goes on to the command;
  // where that is a fork, the child exits with the command's status.
  virtual const char* enter_child() const noexcept = 0;
  virtual Result<> child_started(pid_t child) = 0;
  virtual void child_stopped(int signal) = 0;
  // Any signal to execgate but SIGCHLD; passes it on, exactly once. `code` is its si_code.
  virtual void signal_received(int signal, int code) = 0;
  // Whether the target's stderr is the screen of a full-screen program. A line for it must then go to
  // execgate's own stderr, which is shown without harm to the picture.
  virtual bool stderr_is_full_screen(const Target&) const { return false; }

  OutputPipes& output_pipes() { return output_pipes_; }

 protected:
  // Goes last, so that the terminal has been given back before a slow reader is waited for.
  OutputPipes output_pipes_;
};

}  // namespace execgate
