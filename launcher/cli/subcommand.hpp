#pragma once

#include <functional>
#include <map>

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"
#include "launcher/base/version.hpp"
#include "launcher/state/run_options.hpp"

namespace execgate {

struct Option {
  enum class Count { optional, required, any };
  std::string name;   // "--policy", or "FILE" for a positional argument
  std::string value;  // what --help calls the value; empty for a switch and for a positional argument
  std::string help;
  Count count = Count::optional;
  Words choices{};
  bool takes_other_values = false;
};

struct Arguments {
  std::map<std::string, Words, std::less<>> given;  // by the option's name
  Words command;                                    // everything after "--", byte for byte

  bool has(std::string_view name) const { return given.contains(name); }
  Words all(std::string_view name) const { return has(name) ? given.find(name)->second : Words{}; }
  // Empty where the option is absent.
  std::string one(std::string_view name) const { return has(name) ? all(name).back() : ""; }
};

// A subcommand has `run` or `children`. `run` gives the exit status; its error is reported and exits 125.
struct Subcommand {
  std::string name;
  std::string summary;
  std::vector<Option> options{};
  std::function<Result<int>(const Arguments&)> run{};
  bool takes_command = false;
  std::vector<Subcommand> children{};
};

// The tree from which help, man pages and completions are made. It ends at the subcommand named `chosen`.
Subcommand execgate_command(std::string_view chosen = "");

Subcommand run_command();
Subcommand check_command();
Subcommand watch_command();
Subcommand pending_command();
Subcommand approve_command();
Subcommand reject_command();
Subcommand log_command();
Subcommand diff_command();
Subcommand snapshots_command();
Subcommand undo_command();
Subcommand learn_command();
Subcommand policy_command();
Subcommand policy_test_command();
Subcommand secret_command();
Subcommand box_command();
Subcommand prune_command();
Subcommand doctor_command();

}  // namespace execgate
