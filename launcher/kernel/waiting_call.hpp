#pragma once

#include <functional>
#include <memory>

#include "launcher/kernel/target.hpp"

namespace execgate {

// A call whose thread waits for exactly one answer, whether the kernel or the shim reported it. Dropped
// unanswered, it fails with EPERM. An answer to a call whose thread is gone does nothing. Main thread only.
class WaitingCall {
 public:
  virtual ~WaitingCall() = default;

  virtual const Target& target() const = 0;
  virtual bool is_waiting() const = 0;

  virtual void succeed(int64_t value = 0) = 0;
  virtual void fail(int code) = 0;
  // Fails the call once "execgate: MESSAGE" is on the target's stderr.
  virtual void refuse(std::string_view message, int code = EPERM) = 0;

  enum class Interruption {
    ending_signals,  // INT, TERM, HUP, QUIT and fatal ones, so that Ctrl-C ends a wait for a person
    any_signal,      // as a blocking call of the kernel's
  };
  // For a call that stays unanswered past its handler. `on_abandoned` runs if the thread dies, or a signal
  // interrupts the call, before it is answered. Replaces an earlier park().
  virtual void park(Interruption interruption, std::function<void()> on_abandoned) = 0;
};

using WaitingCallPtr = std::shared_ptr<WaitingCall>;

}  // namespace execgate
