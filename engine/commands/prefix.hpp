#pragma once

#include "engine/commands/exec.hpp"

// Where a command line can be cut short and given a star.
namespace execgate {

// Whether, with a star for its arguments, the program could do far more than it did.
bool needs_exact_rule(std::string_view program);
// How many arguments no star may replace: a subcommand, a script, a host, a program that the caller chose.
size_t telling_arguments(std::string_view program, Args arguments);

// What a person may approve in place of the one command, such as `git commit *`. Empty where nothing is safe.
std::string approvable_prefix(const Exec& exec);

}  // namespace execgate
