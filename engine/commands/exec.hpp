#pragma once

#include "engine/commands/launching.hpp"
#include "engine/commands/readings.hpp"
#include "engine/commands/standing.hpp"
#include "engine/commands/variables.hpp"
#include "engine/data/profile.hpp"

namespace execgate {

// A running agent.
struct Agent {
  const Profile& profile;
  Program program;  // its binary, or its script
};

Args arguments_of(const Command& command);

// One exec while it is judged, with all that can be said of it before any rule is looked at.
class Exec {
 public:
  struct Context {
    const Profile& profile;
    const StartingEnvironment& start;
    std::string_view workspace;
  };
  Exec(const Command& the_command, const Standing& the_caller, ProgramFinder& the_finder,
       const Context& the_context);
  Exec(const Exec&) = delete;

  const Command& command;
  const Standing& caller;
  ProgramFinder& finder;
  const Context& context;

  // As the caller knows it: for one of the agent's built-in tools, the program that it stands in for.
  std::string_view name;
  Args arguments;
  const BuiltInTool* built_in = nullptr;
  const Tool* tool = nullptr;
  bool honest = false;        // `argv[0]` is not forged
  bool genuine = false;       // it is honest, and really the program of its name
  bool is_unwrapped = false;  // the agent put text of its own around that of this shell
  Words changed_variables;
  std::optional<Carrier> carrier;

  // That of the nearest agent above it, and else the run's.
  const Profile& profile() const { return caller.agent ? caller.agent->profile : context.profile; }
  // Found on first use, as that can mean looking at more files.
  const Readings& readings() const;
  bool has_reading_named(std::string_view program, Args with_arguments) const;
  // Whether it is an interpreter, given this file as its script.
  bool runs_script(std::string_view real_path) const;
  // Nothing but for a carrier `sh -c`.
  std::optional<std::string_view> shell_text() const;
  // Those changed variables that act on every program.
  Words changed_loader_variables() const;
  // The entries that were set for it, or for a command above it, by anyone but the agent itself.
  Words callers_variables() const;
  // Why it cannot be judged, if it cannot.
  std::string_view unreadable() const;
  // Takes the changed variables as no change. Gives all that are accepted from now on.
  Words accept_variables();
  // The line for questions and the audit.
  std::string target(Args shown_variables, size_t max_arguments = SIZE_MAX) const;

 private:
  void take_as_built_in();
  void find_carrier();

  mutable std::optional<Readings> readings_;
};

}  // namespace execgate
