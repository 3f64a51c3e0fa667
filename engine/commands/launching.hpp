#pragma once

#include <cstdint>
#include <optional>

#include "engine/commands/tool.hpp"

namespace execgate {

// A shell or a wrapper that only starts what it is given.
struct Carrier {
  static constexpr size_t unwritten = SIZE_MAX;
  size_t command_at = unwritten;  // the argument that is the program, or a shell's text
  bool is_shell = false;
  bool is_login_shell = false;
};

// Nothing where the tool, with these arguments, is a command in its own right.
std::optional<Carrier> as_carrier(const Tool& tool, Args arguments);

// The commands that a carrier would start, as far as its arguments show. For `check`.
std::vector<Words> carried_commands(const Words& argv);

// How a command's arguments bear on the programs that it starts.
struct Choice {
  std::optional<size_t> last_program_at{};  // the last argument that picks a program, by the table
  size_t command_lines_from = 0;  // a command line could be written in the arguments from this one on
  bool launches = false;          // its subcommand is there to start a program
  bool only_reads = false;        // it needs no program but a pager
  bool has_unseen_code = false;   // it runs what comes through its input or a pipe
};

// Where a command's relative paths start.
struct Folders {
  std::string_view cwd = "/-";
  std::string_view workspace = "/-";
};

Choice program_choice(const Tool& tool, Args arguments, const Folders& folders = {});
// The same for a carrier: a wrapper leaves the choice to the command that it starts.
Choice carried_choice(Carrier carrier, Args arguments, const Folders& folders);

}  // namespace execgate
