#pragma once

#include "launcher/gates/exec/exec_judge.hpp"

namespace execgate {

Ruling error_ruling(std::string cause);
// Errors that the exec would have met by itself are no decisions, and are passed on in silence.
bool is_callers_own(const Error& error);

}  // namespace execgate
