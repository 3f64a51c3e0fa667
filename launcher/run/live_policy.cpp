#include "launcher/run/live_policy.hpp"

#include <algorithm>

#include "engine/policy/policy_keys.hpp"
#include "launcher/state/organisation_limits.hpp"
#include "launcher/state/policy_trust.hpp"

namespace execgate {
namespace {

void replace_layer(std::vector<PolicyFile>& files, Layer layer, const std::vector<PolicyFile>& fresh) {
  std::erase_if(files, [&](const PolicyFile& file) { return file.layer == layer; });
  files.insert(std::ranges::lower_bound(files, layer, {}, &PolicyFile::layer), fresh.begin(), fresh.end());
}

}  // namespace

bool LivePolicy::can_be_trusted(const std::string& path, Words& left) {
  const auto could_write = [&](const std::string& real) {
    if (!sandbox_.confines_files) return ::access(real.c_str(), W_OK) == 0 || errno == ENOENT;
    const auto allowed = [&](const PathRules& rules) {
      return rules.judge_write(real).decision != Decision::deny;
    };
    return sandbox_.may_write_on_host(real) || std::ranges::any_of(earlier_files_, allowed);
  };
  if (!agent_may_change({path, locate(path).real, ""}, could_write)) return true;
  left.push_back(
      fmt::format("needs a restart: the agent can write {}, so it is not read again", shell_quoted(path)));
  return false;
}

Result<> LivePolicy::replace_policy(bool with_machine_layer, Words& left) {
  const auto& [options, loaded, places] = std::tie(request_.options, request_.loaded, request_.places);
  std::vector<PolicyFile> files = layers_.value_or(loaded.files);
  const std::string stamp = organisation_stamp();
  std::vector<PolicyFile> organisation = TRY(read_organisation_layer());
  const auto is_trusted = [&](const PolicyFile& file) { return can_be_trusted(file.name, left); };
  for (const PolicyFile& file : organisation) {
    if (const auto fits = check_options_against(file, options); !fits)
      left.push_back("needs a restart: " + fits.error().message);
  }
  if (!sandbox_.confines_files && ::geteuid() == 0) {
    if (stamp != loaded.organisation_stamp)
      left.push_back(fmt::format("needs a restart: the agent can write {}, so it is not read again",
                                 Places::organisation));
  } else if (std::ranges::all_of(organisation, is_trusted)) {
    replace_layer(files, Layer::organisation, organisation);
  }
  if (with_machine_layer && can_be_trusted(machine_policy_path(places), left)) {
    const auto machine = TRY(read_machine_layer(places));
    replace_layer(files, Layer::machine, machine ? std::vector{*machine} : std::vector<PolicyFile>{});
  }
  Policy next = TRY(merge_files(files, loaded.workspace, places));
  if (adjust_) TRY(adjust_(next));

  if (next.requires_private_view && sandbox_.machine != Machine::own)
    left.emplace_back("needs a restart for the private view");
  if (next.forbids_boxes && request_.box != nullptr) left.emplace_back("needs a restart to leave its box");
  const auto differs = [&](const QuantityKey& key) {
    return key.is_limit() && next.*key.value != *policy_.*key.value;
  };
  if (std::ranges::any_of(quantity_keys, differs)) left.emplace_back("needs a restart for the limits");
  if (next.has_request_rules() && !relay_.has_authority())
    left.emplace_back("needs a restart to inspect TLS, and until then refuses it at the hosts in `http`");
  earlier_files_.push_back(sandbox_.plan.rules);
  std::ranges::move(files_.follow(*policy_, next), std::back_inserter(left));
  layers_ = std::move(files);
  organisation_stamp_ = stamp;
  policy_.replace(std::make_shared<const Policy>(std::move(next)));
  return {};
}

Words LivePolicy::reload() {
  Words left;
  if (const auto done = replace_policy(true, left); !done)
    left.push_back("it keeps its earlier policy: " + done.error().message);
  return left;
}

void LivePolicy::follow_organisation() {
  const std::string stamp = organisation_stamp();
  if (stamp == organisation_stamp_) return;
  Words left;
  if (const auto done = replace_policy(false, left); !done) {
    // The sandbox can use up the descriptors for a moment, so then it is tried again.
    if (done.error().code == EMFILE || done.error().code == ENFILE) return;
    organisation_stamp_ = stamp;
    left.push_back("keeps its earlier policy: " + done.error().message);
  }
  for (const std::string& line : left) report("the organisation's policy has changed; this run " + line);
}

}  // namespace execgate
