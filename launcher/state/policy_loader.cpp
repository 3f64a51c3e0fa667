#include "launcher/state/policy_loader.hpp"

#include "engine/base/json_document.hpp"
#include "engine/commands/rule_checks.hpp"
#include "engine/hosts/host_rule.hpp"
#include "engine/policy/entry_warnings.hpp"
#include "engine/policy/layers.hpp"
#include "engine/policy/model_hosts.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/state/accounts.hpp"
#include "launcher/state/agent_profiles.hpp"
#include "launcher/state/organisation_limits.hpp"

namespace execgate {
namespace {

Result<PolicyFile> read_run_file(std::string_view origin, const std::string& value, LoadedPolicy& loaded) {
  if (value.empty()) return fail("{} is empty: it takes a file", origin);
  if (std::string_view(value).substr(skip_blanks(value, 0)).starts_with('{'))
    return parse_policy(origin, value, Layer::run);
  loaded.run_files.push_back(TRY(read_policy_file(value)));
  return parse_policy(value, loaded.run_files.back().text, Layer::run);
}

// The shell has expanded the variables, and a relative path starts at the current folder.
Result<Entry> entry_of_flag(std::string_view option, const std::string& value) {
  if (value.empty()) return fail("{} is empty: it takes a path", option);
  const bool is_abstract = option == "--allow-socket" && value.starts_with('@');
  if (is_abstract || value.starts_with("~/")) return Entry{literal_entry(value)};
  const std::string path = path_in(TRY(real_path(".")), value);
  if (option != "--allow-socket" && ::access(path.c_str(), F_OK) != 0)
    return system_failure(fmt::format("{} {}", option, shell_quoted(value)));
  return Entry{literal_entry(path)};
}

Result<PolicyFile> read_flags(const RunOptions& options) {
  PolicyFile flags{.name = "flags", .is_flags = true};
  for (const QuantityKey& key : quantity_keys) {
    if (options.limits.contains(key.key)) flags.rules.*key.value = options.limits.at(key.key);
  }
  for (const auto& [option, values, entries] :
       {std::tuple("--allow-read", &options.allow_read, &Policy::read),
        std::tuple("--allow-write", &options.allow_write, &Policy::write),
        std::tuple("--allow-socket", &options.allow_sockets, &Policy::allow_sockets)}) {
    for (const std::string& value : *values)
      (flags.rules.*entries).push_back(TRY(entry_of_flag(option, value)));
  }
  for (const auto& [option, values, entries] :
       {std::tuple("--allow-network", &options.allow_network, &Policy::allow_network),
        std::tuple("--deny-network", &options.deny_network, &Policy::deny_network)}) {
    for (const std::string& value : *values) {
      if (split(value, ',').empty()) return fail("{} is empty: it takes a host", option);
      for (const std::string_view host : split(value, ',')) {
        const Result<> checked = check_host_rule(host);
        if (!checked) return fail("{} {}: {}", option, excerpt(host), printable(checked.error().message));
        (flags.rules.*entries).push_back({std::string(host), Layer::run});
      }
    }
  }
  return flags;
}

PolicyFile profile_layer(const Profile& profile, const Environment& environment,
                         const ModelSettings& model = {}) {
  PolicyFile file{.name = profile.name, .layer = Layer::profile};
  for (std::string& host : model_hosts(profile, environment)) {
    file.rules.allow_network.push_back({std::move(host), Layer::profile});
  }
  for (const std::string& url : model.base_urls) {
    if (auto host = host_rule_of_url(url))
      file.rules.allow_network.push_back({std::move(*host), Layer::profile});
  }
  file.rules.credentials = model.credentials;
  return file;
}

Result<std::vector<PolicyFile>> read_layers(const RunOptions& options, const Places& places,
                                            const Environment& environment, LoadedPolicy& loaded) {
  std::vector<PolicyFile> files = TRY(read_organisation_layer());
  loaded.has_organisation_layer = !files.empty();
  for (const PolicyFile& file : files) TRY(check_options_against(file, options));
  // Its settings could be any files of the user's.
  const auto lists_reading = [](const PolicyFile& file) {
    return !file.reports_only && file.states("filesystem.read");
  };
  if (loaded.profile->is_users && !loaded.profile->state.empty() && std::ranges::any_of(files, lists_reading))
    return fail("the profile {} is refused: the organisation's policy lists what may be read",
                loaded.profile->name);
  if (auto machine = TRY(read_machine_layer(places))) files.push_back(std::move(*machine));
  if (const std::string value(environment.get("EXECGATE_POLICY").value_or("")); !value.empty()) {
    files.push_back(TRY(read_run_file("$EXECGATE_POLICY", value, loaded)));
  }
  for (const std::string& value : options.policies)
    files.push_back(TRY(read_run_file("--policy", value, loaded)));
  files.push_back(TRY(read_flags(options)));
  PolicyFile& bridges =
      files.emplace_back(PolicyFile{.name = "--bridge", .is_flags = true, .is_bridges = true});
  for (const std::string& bridge : options.bridges) bridges.rules.allow_network.push_back({bridge});
  files.push_back(profile_layer(*loaded.profile, environment));
  return files;
}

// What was asked for on this very command line must not be dropped in silence.
void warn_of_inactive_allows(std::span<const PolicyFile> files, Words& warnings) {
  Words keys;
  const auto consider = [&](const auto& list, auto member) {
    const auto has_some = [&](const PolicyFile& file) {
      return file.layer == Layer::run && !file.is_bridges && !(file.rules.*member).empty();
    };
    if (list.decision == Decision::allow && is_closed_by_organisation(files, list.key) &&
        std::ranges::any_of(files, has_some)) {
      keys.emplace_back(list.key);
    }
  };
  for (const CommandList& list : command_lists) consider(list, list.rules);
  for (const EntryList& list : entry_lists) {
    if (list.kind != EntryList::Kind::request) consider(list, list.entries);
  }
  if (keys.empty()) return;
  warnings.push_back(
      fmt::format("the organisation has its own list, so this run's {} is inactive; see `execgate policy ls`",
                  join(keys, ", ")));
}

Result<> check_model_is_reachable(const LoadedPolicy& loaded, std::span<const PolicyFile> files) {
  const Policy& policy = loaded.policy;
  if (loaded.profile->name == "none" || policy.network.decision != Decision::deny ||
      !policy.allow_network.empty())
    return {};
  if (is_closed_by_organisation(files, "allowNetwork")) {
    return fail(
        "{} could reach no model: the network is denied, and the organisation's allowNetwork is empty",
        loaded.profile->name);
  }
  return fail(
      "{} could reach no model: the network is denied, and it has no model host of its own. "
      "Name your provider's host with --allow-network HOST, or in allowNetwork{}",
      loaded.profile->name,
      loaded.profile->name == "opencode" ? ", or log in: execgate run opencode auth login" : "");
}

}  // namespace

Result<Policy> merge_files(std::span<const PolicyFile> files, const std::string& workspace,
                           const Places& places, std::vector<ListedRule>* listing) {
  Surroundings surroundings{own_environment(), places.home, places.home, workspace};
  if (const auto account = files.front().layer == Layer::organisation ? account_of(geteuid()) : std::nullopt)
    surroundings.account_home = account->home;
  return merge_layers(files, surroundings, listing);
}

Result<LoadedPolicy> load_policy(const RunOptions& options, const Words& root_command, const Places& places,
                                 std::vector<ListedRule>* listing) {
  LoadedPolicy loaded;
  loaded.organisation_stamp = organisation_stamp();
  loaded.profile = TRY(choose_profile(options, root_command, places));
  loaded.workspace = TRY(find_workspace(options.workspace));
  std::vector<PolicyFile>& files = loaded.files;
  files = TRY(read_layers(options, places, own_environment(), loaded));
  if (!loaded.profile->state.empty()) {
    // Which of the agent's settings can be trusted depends on what the policy lets it write.
    loaded.policy = TRY(merge_files(files, loaded.workspace, places));
    const ModelSettings& model = adopt_model_settings(loaded, options, root_command, places);
    files.back() = profile_layer(*loaded.profile, own_environment(), model);
  }
  loaded.policy = TRY(merge_files(files, loaded.workspace, places, listing));
  if (!root_command.empty()) TRY(check_model_is_reachable(loaded, files));
  loaded.warnings = rule_warnings(loaded.policy);
  std::ranges::move(entry_warnings(loaded.policy), std::back_inserter(loaded.warnings));
  if (loaded.has_organisation_layer) warn_of_inactive_allows(files, loaded.warnings);
  return loaded;
}

}  // namespace execgate
