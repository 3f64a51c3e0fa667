#pragma once

#include "launcher/gates/exec/program_inspector.hpp"
#include "launcher/kernel/call.hpp"

namespace execgate {

// The file of an execve or execveat call.
struct ExecFile {
  Fd file;
  std::string path;
  int folder = AT_FDCWD;

  // Fails as the kernel would where there is nothing there that the caller may run.
  static Result<ExecFile> open(const Target& target, int folder, std::string path, int flags);
  // The name that the kernel hands to the new program, and to a script's interpreter.
  std::string kernel_name() const;
};

struct ExecArguments {
  Words argv;
  Words environment;
};

// What a process must look like just after the exec, if it is the one that was judged.
struct ExecImage {
  ProgramFilePtr executable;  // for a script, its last interpreter
  Words argv;
  std::string kernel_name;

  // Follows `#!` lines as the kernel will. ENOEXEC for a file of no known format.
  static Result<ExecImage> predict(CommandFiles& files, ProgramFilePtr program, std::string kernel_name,
                                   Words argv);
};

}  // namespace execgate
