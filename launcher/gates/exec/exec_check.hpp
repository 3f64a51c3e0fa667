#pragma once

#include "launcher/gates/exec/exec_request.hpp"
#include "launcher/kernel/tracer.hpp"

namespace execgate {

// Compares a process that is stopped before its new program's first instruction with what was judged.
Result<> check_image(const Target& process, const ExecImage& image, const Environment& environment,
                     const ProgramIndex& index);

// A loader or an interpreter opens its program by name, after the exec, when the name could lead elsewhere.
struct SecondOpen {
  std::set<FileId> judged;
  bool must_be_first = false;  // a loader opens nothing before its program
};

// Follows a stopped process's system calls until it has opened a judged file, and then releases it.
// `on_swap` must kill it.
void check_second_open(Tracer& tracer, const Target& process, SecondOpen expected, const ProgramIndex& index,
                       std::function<void(const Error&)> on_swap);

}  // namespace execgate
