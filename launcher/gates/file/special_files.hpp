#pragma once

#include "launcher/gates/file/broker.hpp"

// Files that mean one thing to the supervisor and another to the sandbox.
namespace execgate {

// For a path in /proc. The supervisor may look into processes that Landlock keeps the sandbox from.
bool may_read_process_file(std::string_view path, const Target& caller, const Lineages& lineages,
                           bool hides_command_lines);
// A process may write its own few files, and a debugger the memory of what it traces.
bool may_write_process_file(std::string_view path, const Target& caller);

// Any terminal but /dev/tty, which is each process's own.
bool is_terminal(const struct stat& status);
bool is_controlling_terminal_alias(const struct stat& status);
// Whether a terminal was made by the sandbox or for it, and is not one of the user's others.
bool is_sandbox_terminal(const HeldFile& terminal, const Target& caller, const Lineages& lineages);
// What /dev/tty is to the caller, opened with O_PATH.
Result<Fd> controlling_terminal(const Target& caller);

// Opens a held file in earnest and answers the call with it. Where the kernel would wait, as for the other
// end of a FIFO, the call is parked.
Result<> hand_over(const Broker& broker, const CallPtr& call, HeldFile file, int flags);
// Answers the call with an empty file, in place of a hidden one.
Result<> hand_over_stand_in(const CallPtr& call, const struct stat& hidden, int flags);
Result<> tell_status_of_stand_in(const CallPtr& call);

}  // namespace execgate
