#pragma once

#include <optional>

#include "engine/base/environment.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// What the launcher found out about one file.
struct Program {
  std::string path;       // absolute, ending in the name that the caller used
  std::string real_path;  // every link followed
  // Those of CommandJudge::watched_programs() that this file is, by inode or byte for byte.
  Words known_as{};
  // The file really is the program of its name: neither name nor file is the agent's to change, or the
  // starting PATH finds it first and it is unchanged since the start.
  bool genuine = false;
  bool is_dynamic_loader = false;
  Words shebang{};  // a script's interpreter, and its one optional argument
  // It lay in the project's .venv/bin or node_modules/.bin at the start, unchanged, and an allow rule has its
  // name.
  bool is_projects_own = false;
};

// Looks at the other files that a command line names: a loader's program, an interpreter's script.
class ProgramFinder {
 public:
  virtual ~ProgramFinder() = default;
  // `path` is relative to the command's folder. Nothing where it is no regular file.
  virtual std::optional<Program> inspect(std::string_view path) = 0;
  // With every link followed. Nothing where the path leads nowhere.
  virtual std::optional<std::string> real_path(std::string_view /*path*/) { return std::nullopt; }
  // Empty where it is no regular file, or a large one.
  virtual std::string read_text(std::string_view /*path*/) { return ""; }
};

// One exec, as the caller made it.
struct Command {
  Program program;
  Words argv;
  Environment environment;
  std::string cwd;
  bool same_process = false;  // the caller is the very process that its standing was given to
  bool in_engine = false;     // the caller is the run's container engine, or in one of its containers
};

}  // namespace execgate
