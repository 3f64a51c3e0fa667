#include <set>

#include "engine/base/json_document.hpp"
#include "engine/commands/rule_checks.hpp"
#include "engine/policy/entry_warnings.hpp"
#include "engine/policy/layers.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/policy_subcommands.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/sandbox/privileges.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {
namespace {

void lint_repeats(const std::vector<ListedRule>& listing, Words& findings) {
  // One file can be in two layers, as when the machine policy is named for the check.
  std::set<std::pair<std::optional<Layer>, std::array<std::string_view, 4>>> seen;
  std::set<std::array<std::string_view, 4>> reported;
  for (const ListedRule& rule : listing) {
    const std::array<std::string_view, 4> identity{rule.source, rule.key, rule.text, rule.details};
    if (rule.layer == Layer::profile || seen.emplace(rule.layer, identity).second) continue;
    if (!reported.insert(identity).second) continue;
    findings.push_back(
        fmt::format("{}: {} {} is there twice", printable(rule.source), rule.key, excerpt(rule.text)));
  }
}

// A setting and its allow list bind users only together.
void lint_organisation_gaps(const Policy& policy, std::span<const PolicyFile> files, Words& findings) {
  const std::pair<const SettingKey&, std::string_view> pairs[] = {{setting_keys[0], "commands.allow"},
                                                                  {setting_keys[1], "allowNetwork"}};
  for (const auto& [key, list] : pairs) {
    const Setting& setting = policy.*key.setting;
    const bool has_list = is_closed_by_organisation(files, list);
    if (setting.layer && setting.decision != Decision::allow && !has_list) {
      findings.push_back(fmt::format(
          "{} is \"{}\", but users can add their own {}; state that list, even as [], to stop them", key.key,
          name_of(setting.decision), list));
    } else if (!setting.layer && has_list) {
      findings.push_back(
          fmt::format("{} is stated but {} is not, so users can set that to \"allow\"", list, key.key));
    }
  }
  if (!policy.http_allow.empty() && !policy.network.layer)
    findings.emplace_back(
        "http.allow is stated but capabilities.network is not, so users can set that to \"ask\"");
}

Result<Words> lint_as_organisation(const Words& paths, const Places& places) {
  std::vector<PolicyFile> files = paths.empty() ? TRY(read_organisation_layer()) : std::vector<PolicyFile>();
  for (const std::string& path : paths)
    files.push_back(TRY(parse_policy(path, TRY(read_policy_file(path)).text, Layer::organisation)));
  Words findings;
  for (PolicyFile& file : files) {
    if (std::exchange(file.reports_only, false) && file.rules.has_request_rules())
      findings.push_back(printable(file.name) +
                         ": its http rules report only at hosts that an enforced one names");
  }
  std::vector<ListedRule> listing;
  const Policy policy = TRY(
      merge_layers(files, {own_environment(), places.home, places.home, TRY(find_workspace(""))}, &listing));
  std::ranges::move(rule_warnings(policy), std::back_inserter(findings));
  std::ranges::move(entry_warnings(policy), std::back_inserter(findings));
  lint_repeats(listing, findings);
  lint_organisation_gaps(policy, files, findings);
  return findings;
}

Result<Words> lint_as_run(const Arguments& arguments, const Places& places) {
  std::vector<ListedRule> listing;
  const LoadedPolicy loaded = TRY(load_policy(TRY(parse_run_options(arguments)), {}, places, &listing));
  Words findings = loaded.warnings;
  if (!Privileges::can_follow_setuid())
    std::ranges::move(setuid_warnings(loaded.policy), std::back_inserter(findings));
  lint_repeats(listing, findings);
  return findings;
}

Result<int> lint_policy(Arguments arguments) {
  const Places places = TRY(Places::find());
  for (const std::string& path : arguments.all("FILE")) arguments.given["--policy"].push_back(path);
  const Words findings =
      TRY(arguments.has("--organisation") ? lint_as_organisation(arguments.all("--policy"), places)
                                          : lint_as_run(arguments, places));
  for (const std::string& finding : findings)
    TRY(write_all(STDOUT_FILENO, fmt::format("warning: {}\n", finding)));
  if (findings.empty()) TRY(write_all(STDOUT_FILENO, "ok\n"));
  return findings.empty() ? 0 : 1;
}

}  // namespace

Subcommand policy_lint_command() {
  std::vector<Option> options = policy_options();
  options.push_back(
      {"--organisation", "", "Check the files alone, as an organisation's (default: the installed ones)"});
  options.push_back({"FILE", "", "Policy files, as with --policy", Option::Count::any});
  return {"lint", "Find mistakes and rules that can never take effect; exits 1 on a warning", options,
          lint_policy};
}

}  // namespace execgate
