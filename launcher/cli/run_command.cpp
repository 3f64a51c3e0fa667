#include "launcher/cli/run_flags.hpp"
#include "launcher/run/run.hpp"

namespace execgate {

Subcommand run_command() {
  const auto run = [](const Arguments& arguments) -> Result<int> {
    RunOptions options = TRY(parse_run_options(arguments));
    return run_in_sandbox(options);
  };
  return {.name = "run",
          .summary = "Run a command, and judge all that it and its descendants do",
          .options = run_options(),
          .run = run,
          .takes_command = true};
}

}  // namespace execgate
