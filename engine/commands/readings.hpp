#pragma once

#include <list>

#include "engine/commands/command.hpp"
#include "engine/commands/tool.hpp"

namespace execgate {

// One program that an exec may amount to, and the arguments that it would get.
struct Reading {
  Words names;  // bare names and paths
  Args arguments;
  bool is_interpreter = false;  // the interpreter of a genuine script
  std::string script{};         // the real path, where an interpreter was given the program as its script
};

// Every reading of one exec. Deny and ask rules match any of them. The command must outlive it.
class Readings {
 public:
  Readings(const Command& command, std::string_view workspace, ProgramFinder& finder);

  // Adds a reading that only the caller knows of.
  void add(std::string_view name, Words arguments);
  const std::vector<Reading>& all() const { return readings_; }
  // Why the readings are incomplete, if they are.
  std::string_view error() const { return error_; }

 private:
  Words names_of(const Program& program, std::string_view started_as) const;
  bool is_multi_call(const Program& program) const;
  void read_program(const Program& program, std::string_view started_as, Args arguments);
  void read_shebang(const Program& script, Args arguments);
  void read_loader(Args arguments);
  void read_names(const Words& names, Args arguments, bool is_applet);
  void read_subcommand(const Tool& tool, Args arguments);
  void read_checkout(const Tool& git, Args arguments);
  void read_applet(const Tool& multi_call, Args arguments);
  void read_carried_applets(const Tool& applet, Args arguments);
  void read_script(const Tool& interpreter, Args arguments);
  Args keep(Words first, Args rest);

  const Command& command_;
  std::string_view workspace_;
  ProgramFinder& finder_;
  std::vector<Reading> readings_;
  std::list<Words> kept_;
  std::string_view error_;
};

// Whether `argv[0]` is the name that the file was started under, as a shell would pass it.
bool is_honestly_named(const Program& program, std::string_view started_as);
// The name of a script's interpreter, also through `env`.
std::string_view interpreter_of(const Program& script);

}  // namespace execgate
