#include "engine/data/services.hpp"
#include "engine/policy/layers.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/policy_subcommands.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/state/policy_loader.hpp"
#include "launcher/state/saved_approvals.hpp"

namespace execgate {
namespace {

using Listing = std::vector<ListedRule>;

void list_missing_paths(Listing& listing) {
  for (ListedRule& rule : listing) {
    const bool is_path =
        rule.key.starts_with("filesystem.") || (rule.key == "allowSockets" && rule.text.starts_with('/'));
    if (is_path && rule.inactive.empty() && access(rule.text.c_str(), F_OK) != 0 && errno == ENOENT)
      rule.inactive = "the path is missing";
  }
}

void list_profile(const Profile& profile, Listing& listing) {
  const auto add = [&](std::string_view key, std::string text, std::string details = "") {
    listing.push_back({Layer::profile, profile.name, key, std::move(text), std::move(details)});
  };
  for (const std::string_view variable : base_url_variables(profile.credential_service))
    add("baseUrl", std::string(variable), "its host is a model host");
  if (!profile.credential_service.empty()) add("credentialService", profile.credential_service);
  for (const StateFolder& folder : profile.state) {
    const std::string copied =
        fmt::format("; copies {} from ~/{}", join(folder.settings, ", "), folder.usual_place);
    add("state", folder.variable,
        "a writable folder of the sandbox's own" + (folder.settings.empty() ? "" : copied));
    for (const std::string& file : folder.service_files) {
      add("housekeeping", file, "the MCP servers and hooks that the user's own copy names");
    }
    for (const std::string& entry : folder.overrides)
      add("setting", entry, "in the copy of " + folder.service_files[0]);
    if (!folder.skills.empty())
      add("skills", fmt::format("~/{}/{}", folder.usual_place, folder.skills),
          "read-only unless --skills says otherwise");
  }
  for (const std::string& entry : profile.environment) add("environment", entry);
  if (!profile.terminal_arguments.empty())
    add("arguments", shell_line(profile.terminal_arguments), "added on a terminal");
  const auto add_lines = [&](std::string_view key, std::string_view lines, const std::string& details) {
    for (const std::string_view line : split(lines, '\n')) add(key, std::string(line), details);
  };
  add_lines("harmlessVariable", profile.variables, "");
  for (const BuiltInTool& tool : profile.built_in_tools) {
    add("builtInTool", std::string(tool.started_as),
        tool.program.empty() ? "needs no rule" : fmt::format("judged as {}", tool.program));
  }
  if (profile.name == "none") return;
  for (const Housekeeping* chores : {&profile.housekeeping, &common_housekeeping()}) {
    add_lines("housekeeping", chores->commands, "");
    add_lines("housekeeping", chores->trusted, "passes a grant");
    add_lines("housekeeping", chores->shells, "a shell's text");
    add_lines("housekeeping", chores->helpers, "below other housekeeping");
  }
}

std::string_view listed_layer(const ListedRule& rule) {
  if (rule.layer) return name_of(*rule.layer);
  return rule.key == "approval" ? "saved" : "built-in";
}

std::string listing_json(const Listing& listing) {
  Words lines;
  for (const ListedRule& rule : listing) {
    lines.push_back(
        fmt::format(R"({}{{"layer":"{}","source":{},"key":"{}","rule":{},"details":{},"active":{}{}}})", "\n",
                    listed_layer(rule), json_string(rule.source), rule.key, json_string(rule.text),
                    json_string(rule.details), rule.inactive.empty(),
                    rule.inactive.empty() ? "" : R"(,"cause":)" + json_string(rule.inactive)));
  }
  return "[" + join(lines, ",") + "\n]\n";
}

std::string listing_table(const Listing& listing) {
  constexpr std::string_view row = "{:<12}  {:<22}  {:<8}  {}\n";
  std::string out = fmt::format(row, "LAYER", "KEY", "STATUS", "RULE");
  const ListedRule* previous = nullptr;
  for (const ListedRule& rule : listing) {
    if (previous == nullptr || previous->source != rule.source)
      out += fmt::format("\n# {}\n", printable(rule.source));
    previous = &rule;
    std::string text = printable(rule.text);
    for (const std::string& note : {rule.details, rule.inactive}) {
      if (!note.empty()) text += fmt::format("  ({})", note);
    }
    out +=
        fmt::format(row, listed_layer(rule), rule.key, rule.inactive.empty() ? "active" : "inactive", text);
  }
  return out;
}

// Keeps each source's rules together, and the sources of a layer in the order in which they came.
void group_by_source(Listing& listing) {
  std::map<std::string, size_t> order;
  std::map<std::pair<std::optional<Layer>, size_t>, Listing> groups;
  for (ListedRule& rule : std::exchange(listing, {})) {
    const size_t rank = order.try_emplace(rule.source, order.size()).first->second;
    Listing& group = groups[{rule.layer, rank}];
    group.push_back(std::move(rule));
  }
  for (auto& [key, group] : groups) std::ranges::move(group, std::back_inserter(listing));
}

Result<int> list_policy(const Arguments& arguments) {
  const Places places = TRY(Places::find());
  Listing listing;
  const LoadedPolicy loaded = TRY(load_policy(TRY(parse_run_options(arguments)), {}, places, &listing));
  list_missing_paths(listing);
  list_profile(*loaded.profile, listing);
  group_by_source(listing);
  for (const auto& [id, folder, conditions] : TRY(SavedApprovals(places, loaded.workspace).list())) {
    listing.push_back({std::nullopt, "answered \"always\" in " + loaded.workspace, "approval", id,
                       (folder ? "in " + printable(*folder) : "") +
                           (folder && !conditions.empty() ? ", " : "") + conditions});
  }
  TRY(write_all(STDOUT_FILENO, arguments.has("--json") ? listing_json(listing) : listing_table(listing)));
  return 0;
}

}  // namespace

Subcommand policy_ls_command() {
  std::vector<Option> options = policy_options();
  options.push_back({"--json", "", "Print a JSON array"});
  return {"ls",
          "List every rule with its layer, and the saved approvals; with --agent, what its profile adds",
          options, list_policy};
}

}  // namespace execgate
