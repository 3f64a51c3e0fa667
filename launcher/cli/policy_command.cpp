#include "engine/export/agent_settings.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/policy_subcommands.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/state/policy_trust.hpp"

namespace execgate {
namespace {

Result<int> trust_policy_file(const Arguments& arguments) {
  const std::string path = arguments.one("FILE");
  const Words changes = TRY(trust_policy(path, TRY(Places::find())));
  const std::string outcome = changes.empty() ? ": it has no change that needed it"
                                              : ", with these changes:\n  " + join(changes, "\n  ");
  TRY(write_all(STDOUT_FILENO, fmt::format("trusted {}{}\n", printable(path), outcome)));
  return 0;
}

Result<int> export_policy(const Arguments& arguments) {
  const LoadedPolicy loaded = TRY(load_policy(TRY(parse_run_options(arguments)), {}, TRY(Places::find())));
  const std::string agent = arguments.one("AGENT");
  const AgentSettings settings = agent == "claude-code"
                                     ? claude_code_settings(loaded.policy, loaded.workspace)
                                 : agent == "codex" ? codex_settings(loaded.policy)
                                                    : grok_build_settings(loaded.policy);
  for (const std::string& warning : settings.warnings) report("warning: " + warning);
  TRY(write_all(STDOUT_FILENO, settings.text));
  return 0;
}

Subcommand policy_export_command() {
  std::vector<Option> options = policy_options();
  // An agent reaches its model by itself, so its profile has no place in its own settings.
  std::erase_if(options, [](const Option& option) { return option.name == "--agent"; });
  options.push_back({"AGENT",
                     "",
                     "Whose settings to write",
                     Option::Count::required,
                     {"claude-code", "codex", "grok-build"}});
  return {"export", "Print the policy as an agent's own permission settings", options, export_policy};
}

}  // namespace

Subcommand policy_command() {
  const Subcommand trust{"trust",
                         "Accept a policy that got looser while a run was live",
                         {{"FILE", "", "The policy file", Option::Count::required}},
                         trust_policy_file};
  return {.name = "policy",
          .summary = "Show, edit, check, import and export policies",
          .children = {policy_ls_command(), policy_add_command(Decision::allow),
                       policy_add_command(Decision::deny), policy_rm_command(), policy_init_command(),
                       policy_lint_command(), trust, policy_test_command(), policy_import_command(),
                       policy_export_command()}};
}

}  // namespace execgate
