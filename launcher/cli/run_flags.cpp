#include "launcher/cli/run_flags.hpp"

#include <charconv>
#include <cstdlib>

#include "engine/data/profile.hpp"
#include "engine/policy/policy_keys.hpp"
#include "launcher/cli/bridge_option.hpp"

namespace execgate {
namespace {

Result<std::chrono::steady_clock::duration> parse_ask_timeout(const std::string& text) {
  constexpr double max_seconds = 1e8;
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error != std::errc{} || *end != '\0' || !(seconds >= 0 && seconds <= max_seconds)) {
    return fail("--ask-timeout takes a number of seconds, not {}", shell_quoted(text));
  }
  return std::chrono::duration_cast<std::chrono::steady_clock::duration>(
      std::chrono::duration<double>(seconds));
}

Result<RunOptions::View> parse_view(const Arguments& arguments) {
  const char* variable = std::getenv("EXECGATE_VIEW");
  const std::string name =
      arguments.has("--view") || variable == nullptr ? arguments.one("--view") : variable;
  if (name == "private") return RunOptions::View::private_view;
  if (name == "shared") return RunOptions::View::shared;
  if (name == "auto" || name.empty()) return RunOptions::View::automatic;
  return fail("$EXECGATE_VIEW takes auto, private or shared, not {}", shell_quoted(name));
}

}  // namespace

std::vector<Option> policy_options() {
  Words agents;
  for (const Profile& profile : all_profiles()) agents.push_back(profile.name);
  return {
      {"--policy", "FILE", "A policy file, or its JSON text; adds to $EXECGATE_POLICY", Option::Count::any},
      {"--allow-network", "HOST", "Allow a host, as in allowNetwork", Option::Count::any},
      {"--deny-network", "HOST", "Deny a host, as in denyNetwork", Option::Count::any},
      {"--allow-read", "PATH", "Allow reading a path, as in filesystem.read", Option::Count::any},
      {"--allow-write", "PATH", "Allow writing a path, as in filesystem.write", Option::Count::any},
      {"--allow-socket", "PATH", "Allow a Unix socket, as in allowSockets", Option::Count::any},
      {"--agent", "NAME", "The agent's profile (default: detected from the command)", Option::Count::optional,
       agents, true},
      {"--workspace", "DIR", "The folder that the agent works in (default: the current one)"},
  };
}

std::vector<Option> run_options() {
  std::vector<Option> options = policy_options();
  options.insert(
      options.end(),
      {
          {"--view",
           "VIEW",
           "private: a machine of the sandbox's own; shared: this one (default: $EXECGATE_VIEW, or auto)",
           Option::Count::optional,
           {"auto", "private", "shared"}},
          {"--neighbours", "",
           "Other sandboxes work beside the workspace: close their folders, and a container's /tmp"},
          {"--bridge", "HOST:PORT", "Allow a server of the program that starts execgate", Option::Count::any},
          {"--box", "NAME", "Run in this box: an image's files, with sudo (see `execgate box`)"},
          {"--docker", "", "Give the run a Docker engine of its own"},
          {"--agent-state", "DIR", "The agent's state folder (default: one of the sandbox's own)"},
          {"--skills",
           "MODE",
           "Access to the user's skills (default: readonly)",
           Option::Count::optional,
           {"readonly", "readwrite", "off"}},
          {"--snapshots",
           "WHEN",
           "Snapshots of the workspace, for diff and undo (default: on for a known agent)",
           Option::Count::optional,
           {"on", "off"}},
          {"--no-filesystem", "", "Leave files unconfined, on a host without Landlock"},
          {"--env", "NAME[=VALUE]", "Pass a secret-looking variable into the sandbox as it is, or set one",
           Option::Count::any},
          {"--user", "USER[:GROUP]", "Run as this user; needs root"},
          {"--control", "PATH", "The socket for approvers (default: one in a private folder)"},
          {"--ask-timeout", "SECONDS", "Deny a question after this long, approver or not; 0 denies at once"},
          {"--no-prompt", "", "Do not ask in this terminal"},
          {"--audit", "FILE", "The audit log, or - for stderr (default: a file in the state folder)"},
          {"--fail-on-denial", "", "Exit with 3 if the command succeeds but an action was denied"},
          {"--max-processes", "COUNT",
           "At most this many processes and threads (default: 4096 in the private view)"},
          {"--max-memory", "SIZE", "At most this much memory, such as 4G"},
          {"--max-time", "TIME", "End the run after this long, such as 90m, and exit with 124"},
          {"--backend",
           "NAME",
           "seccomp (default), or the weaker preload where that is missing",
           Option::Count::optional,
           {"seccomp", "preload"}},
      });
  return options;
}

Result<RunOptions> parse_run_options(const Arguments& arguments) {
  RunOptions options{.command = arguments.command,
                     .policies = arguments.all("--policy"),
                     .allow_network = arguments.all("--allow-network"),
                     .deny_network = arguments.all("--deny-network"),
                     .allow_read = arguments.all("--allow-read"),
                     .allow_write = arguments.all("--allow-write"),
                     .allow_sockets = arguments.all("--allow-socket"),
                     .agent = arguments.one("--agent"),
                     .workspace = arguments.one("--workspace"),
                     .view = TRY(parse_view(arguments)),
                     .box = arguments.one("--box"),
                     .docker = arguments.has("--docker"),
                     .agent_state = arguments.one("--agent-state"),
                     .confine_files = !arguments.has("--no-filesystem"),
                     .passed_variables = arguments.all("--env"),
                     .user = arguments.one("--user"),
                     .control = arguments.one("--control"),
                     .audit = arguments.one("--audit"),
                     .prompt = !arguments.has("--no-prompt"),
                     .fail_on_denial = arguments.has("--fail-on-denial")};
  for (const QuantityKey& limit : quantity_keys) {
    if (!arguments.has(limit.flag)) continue;
    const std::string text = arguments.one(limit.flag);
    const auto value = parse_quantity(text, limit.unit);
    if (!value) return fail("{} {}: {}", limit.flag, shell_quoted(text), value.error().message);
    options.limits[limit.key] = *value;
  }
  if (arguments.one("--skills") == "readwrite") options.skills = RunOptions::Skills::read_write;
  if (arguments.one("--skills") == "off") options.skills = RunOptions::Skills::off;
  if (arguments.one("--backend") == "preload") options.backend = RunOptions::Backend::preload;
  if (arguments.has("--snapshots")) options.snapshots = arguments.one("--snapshots") == "on";
  if (arguments.has("--ask-timeout"))
    options.ask_timeout = TRY(parse_ask_timeout(arguments.one("--ask-timeout")));
  options.has_neighbours = arguments.has("--neighbours");
  for (const std::string& bridge : arguments.all("--bridge")) TRY(add_bridge(options, bridge));
  return options;
}

}  // namespace execgate
