#include "launcher/cli/control_link.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/terminal/watch_screen.hpp"

namespace execgate {

Subcommand watch_command() {
  return {.name = "watch",
          .summary = "Answer the questions of all your runs, and follow their decisions",
          .options = {{"--control", "PATH", "Serve only the run with this control socket"},
                      {"--json", "", "Join that socket to stdin and stdout, in place of a screen"}},
          .run = [](const Arguments& arguments) {
            const std::string control = arguments.one("--control");
            return arguments.has("--json") ? link_to_control(control) : watch_runs(control);
          }};
}

}  // namespace execgate
