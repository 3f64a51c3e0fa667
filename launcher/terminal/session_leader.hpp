#pragma once

#include <termios.h>

#include <cstdint>

namespace execgate {

// Ctrl-Z does nothing in a process group that has no parent in its session. So the session on the
// sandbox's pty has a leader of execgate's own: the root command's parent, outside the sandbox. It signals
// the command, reports its stops, and exits with its status.

// From the supervisor, on the channel.
struct LeaderOrder {
  enum class Kind : uint8_t { signal_command, signal_group, resume_in_foreground, resume_in_background };
  Kind kind;
  uint8_t signal = 0;
};

// To the supervisor.
struct StopReport {
  uint8_t signal;
  uint8_t resumes;  // how many orders to resume came before the stop, modulo 256
};

struct SessionSetup {
  int pty;
  int channel;
  int real_terminal;
  termios real_modes;  // put back if the supervisor is killed
  bool in_foreground;
};

// Starts the session and forks. Only the root command's process returns: with null, or with what failed.
// All signals must be blocked. Async-signal-safe.
const char* enter_session(const SessionSetup& setup) noexcept;

}  // namespace execgate
