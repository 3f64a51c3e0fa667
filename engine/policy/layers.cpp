#include "engine/policy/layers.hpp"

#include <algorithm>
#include <set>

#include "engine/base/json_document.hpp"
#include "engine/policy/request_checks.hpp"
#include "engine/policy/rule_text.hpp"

namespace execgate {
namespace {

class LayerMerger {
 public:
  LayerMerger(std::span<const PolicyFile> files, const Surroundings& surroundings,
              std::vector<ListedRule>* listing)
      : files_(files), surroundings_(surroundings), listing_(listing) {}

  Result<Policy> merge() {
    for (const SettingKey& key : setting_keys) merge_setting(key);
    for (const QuantityKey& key : quantity_keys) merge_quantity(key);
    for (const PolicyFile& file : files_) {
      add_approvers(file);
      for (const CommandList& list : command_lists) add_commands(file, list);
      for (const EntryList& list : entry_lists) TRY(add_entries(file, list));
      for (const Requirement& requirement : requirements) {
        if (!file.states(requirement.key)) continue;
        policy_.*requirement.is_required = true;
        note(file, requirement.key, requirement.value, "", "");
      }
    }
    for (const Layer layer : {Layer::organisation, Layer::run, Layer::machine, Layer::profile}) {
      for (const PolicyFile& file : files_) {
        if (file.layer != layer) continue;
        add_scripts(file);
        add_credentials(file);
      }
    }
    for (const std::string_view key : all_policy_keys()) {
      if (is_closed_by_organisation(files_, key)) policy_.closed_keys.insert(key);
    }
    if (listing_ != nullptr) note_inactive_requests();
    return std::move(policy_);
  }

 private:
  void note(const PolicyFile& file, std::string_view key, std::string_view text, std::string details,
            std::string inactive) {
    if (listing_ == nullptr) return;
    listing_->push_back(
        {file.layer, file.name, key, std::string(text), std::move(details), std::move(inactive)});
  }

  // A user's request rule narrows a host too, so under the organisation's list it stays in the policy.
  void note_inactive_requests() {
    const std::set<std::string> inactive = inactive_request_allows(policy_);
    for (ListedRule& rule : *listing_) {
      if (rule.key == "http.allow" && rule.layer != Layer::organisation && inactive.contains(rule.text))
        rule.inactive = "the organisation has its own list";
    }
  }

  // The strictest that a layer's files say, so that their order cannot loosen anything.
  std::optional<Decision> said_by(Layer layer, const SettingKey& key) const {
    std::optional<Decision> said;
    for (const PolicyFile& file : files_) {
      if (file.layer == layer && file.states(key.key)) {
        said = std::max(said.value_or(Decision::allow), (file.rules.*key.setting).decision);
      }
    }
    const auto is_run_file = [](const PolicyFile& file) {
      return file.layer == Layer::run && !file.is_flags;
    };
    if (said || layer != Layer::run || std::ranges::none_of(files_, is_run_file)) return said;
    return key.setting == &Policy::fallback ? Decision::ask : said_by(layer, setting_keys[0]);
  }

  void merge_setting(const SettingKey& key) {
    Setting& setting = policy_.*key.setting;
    for (const Layer layer : {Layer::machine, Layer::run, Layer::organisation}) {
      const auto said = said_by(layer, key);
      const bool made_stricter = layer == Layer::organisation && setting.layer && said < setting.decision;
      if (said && !made_stricter) setting = {*said, layer};
    }
    setting.is_organisations = said_by(Layer::organisation, key) > Decision::allow;
    if (listing_ == nullptr) return;
    bool is_stated = false;
    for (const PolicyFile& file : files_) {
      if (!file.states(key.key)) continue;
      const Decision decision = (file.rules.*key.setting).decision;
      is_stated |= decision == setting.decision && file.layer == setting.layer;
      note(file, key.key, name_of(decision), "",
           decision == setting.decision
               ? ""
               : fmt::format("the {} layer says {}", name_of(*setting.layer), name_of(setting.decision)));
    }
    if (is_stated) return;
    listing_->push_back({setting.layer, setting.layer ? "omitted in the run's policy" : "the default posture",
                         key.key, std::string(name_of(setting.decision))});
  }

  // The lowest limit holds. What is kept is for the highest layer to say, and there the most; but not for a
  // project, since the other workspaces' logs and homes would go too.
  void merge_quantity(const QuantityKey& key) {
    std::optional<uint64_t>& merged = policy_.*key.value;
    std::optional<Layer> decider;
    for (const PolicyFile& file : files_) {
      const auto value = file.rules.*key.value;
      if (!value) continue;
      if (key.is_limit()) {
        merged = std::min(merged.value_or(unlimited), *value);
      } else if (file.layer != Layer::run && decider.value_or(file.layer) == file.layer) {
        decider = file.layer;
        merged = std::max(merged.value_or(0), *value);
      }
    }
    for (const PolicyFile& file : files_) {
      const auto value = file.rules.*key.value;
      if (!value) continue;
      const std::string cause = merged ? "another file says " + quantity_text(*merged, key.unit)
                                       : "only the organisation's and the machine's policy can say it";
      note(file, key.key, quantity_text(*value, key.unit), "", value == merged ? "" : cause);
    }
  }

  void add_approvers(const PolicyFile& file) {
    const bool counts = file.layer == Layer::organisation;
    for (const std::string& group : file.rules.approver_groups) {
      note(file, "approvers.group", group, "", counts ? "" : "only the organisation can say it");
      if (counts) policy_.approver_groups.push_back(group);
    }
  }

  // Why a file's allows of one kind are inactive; empty where they count.
  std::string closed(const PolicyFile& file, std::string_view key) const {
    const bool counts =
        file.layer == Layer::organisation || file.is_bridges || !is_closed_by_organisation(files_, key);
    return counts ? "" : "the organisation has its own list";
  }

  void add_commands(const PolicyFile& file, const CommandList& list) {
    if ((file.rules.*list.rules).empty()) return;
    const std::string allows_closed = closed(file, "commands.allow");
    const std::string hosts_closed = closed(file, "allowNetwork");
    const std::string inactive = list.decision == Decision::allow ? allows_closed : "";
    const bool only_tightens =
        list.decision == Decision::ask && !allows_closed.empty() && policy_.fallback.is_organisations;
    for (CommandRule rule : file.rules.*list.rules) {
      rule.only_tightens = only_tightens;
      const Words closed_hosts = hosts_closed.empty() ? Words() : std::exchange(rule.network, {});
      if (listing_ != nullptr) note(file, list.key, rule.match, rule_details(rule), inactive);
      for (const auto& host : closed_hosts)
        note(file, "allowNetwork", host, "for " + printable(rule.match), hosts_closed);
      if (file.layer == Layer::organisation && (list.decision == Decision::allow || !rule.except.empty())) {
        organisation_exempts_ = true;
      }
      if (inactive.empty()) (policy_.*list.rules).push_back(std::move(rule));
    }
  }

  Result<> add_entries(const PolicyFile& file, const EntryList& list) {
    if ((file.rules.*list.entries).empty()) return {};
    const std::string inactive = list.decision == Decision::allow && list.kind != EntryList::Kind::request
                                     ? closed(file, list.key)
                                     : "";
    const bool by_account =
        file.layer == Layer::organisation && surroundings_.account_home != surroundings_.home;
    for (const Entry& entry : file.rules.*list.entries) {
      const Expansion expansion =
          TRY(expand(file, list, entry, by_account ? surroundings_.account_home : surroundings_.home));
      add_entry(file, list, entry, expansion, inactive);
      if (!by_account || list.decision != Decision::deny) continue;
      const Expansion in_other_home = TRY(expand(file, list, entry, surroundings_.home));
      if (in_other_home.text != expansion.text) add_entry(file, list, entry, in_other_home, inactive);
    }
    return {};
  }

  Result<Expansion> expand(const PolicyFile& file, const EntryList& list, const Entry& entry,
                           std::string_view home) const {
    auto expansion = expand_entry(entry.text, list, home, surroundings_);
    if (expansion) return expansion;
    return fail("{}: {}: the value of {}: {}", printable(file.name), list.key, excerpt(entry.text),
                printable(expansion.error().message));
  }

  void add_entry(const PolicyFile& file, const EntryList& list, const Entry& entry,
                 const Expansion& expansion, const std::string& inactive) {
    if (!expansion.unset_variable.empty()) {
      note(file, list.key, entry.text, "", fmt::format("${} is not set", expansion.unset_variable));
      return;
    }
    note(file, list.key, expansion.text, expansion.text == entry.text ? "" : "from " + printable(entry.text),
         inactive);
    if (inactive.empty()) (policy_.*list.entries).push_back({expansion.text, file.layer});
  }

  // An alias widens every allow pattern and exception that names it, the organisation's too.
  void add_scripts(const PolicyFile& file) {
    const bool would_widen = file.layer != Layer::organisation && organisation_exempts_;
    for (const auto& [name, command] : file.rules.scripts) {
      const bool counts = !would_widen && policy_.scripts.try_emplace(name, command).first->second == command;
      if (!counts) policy_.overruled_scripts.emplace(name, command);
      const auto* cause =
          would_widen ? "the organisation has allow rules or exceptions" : "another file defines it";
      note(file, "scripts", name, "runs " + printable(command),
           counts ? "" : fmt::format("{}; deny and ask rules still use it", cause));
    }
  }

  void add_credentials(const PolicyFile& file) {
    for (const CredentialRule& rule : file.rules.credentials) {
      if (file.layer == Layer::organisation) organisation_secrets_.insert(rule.env);
      const bool counts = file.layer == Layer::organisation || !organisation_secrets_.contains(rule.env);
      note(file, "credentials", rule.env, rule_details(rule),
           counts ? "" : "the organisation says where it goes");
      if (counts) policy_.credentials.push_back(rule);
    }
  }

  std::span<const PolicyFile> files_;
  const Surroundings& surroundings_;
  std::vector<ListedRule>* listing_;
  Policy policy_;
  bool organisation_exempts_ = false;
  std::set<std::string_view> organisation_secrets_;
};

Result<Policy> merge_with_reports(std::span<const PolicyFile> files, const Surroundings& surroundings,
                                  std::vector<ListedRule>* listing) {
  std::vector<PolicyFile> enforced, all;
  for (const PolicyFile& file : files) {
    if (!file.reports_only) enforced.push_back(file);
    all.emplace_back(file).reports_only = false;
  }
  std::vector<ListedRule> listed;
  Policy policy = TRY(LayerMerger(enforced, surroundings, listing).merge());
  policy.if_enforced = std::make_shared<Policy>(
      TRY(LayerMerger(all, surroundings, listing != nullptr ? &listed : nullptr).merge()));
  for (ListedRule& rule : listed) {
    const auto is_its_report = [&](const PolicyFile& file) {
      return file.reports_only && file.name == rule.source && file.layer == rule.layer;
    };
    if (std::ranges::none_of(files, is_its_report)) continue;
    rule.inactive = "its file only reports";
    listing->push_back(std::move(rule));
  }
  return policy;
}

// Every file has its records sent, a report-only one too.
void add_sinks(const PolicyFile& file, std::vector<AuditSink>& sinks, std::vector<ListedRule>* listing) {
  for (const AuditSink& sink : file.rules.audit_sinks) {
    const auto known = std::ranges::find_if(sinks, [&](const AuditSink& other) {
      return other.socket == sink.socket && other.is_syslog == sink.is_syslog;
    });
    (known == sinks.end() ? sinks.emplace_back(sink) : *known).is_required |= sink.is_required;
    if (listing != nullptr)
      listing->push_back(
          {file.layer, file.name, sink.is_syslog ? "audit.syslog" : "audit.socket", sink.socket});
  }
}

}  // namespace

Result<Policy> merge_layers(std::span<const PolicyFile> files, const Surroundings& surroundings,
                            std::vector<ListedRule>* listing) {
  Policy policy = TRY(std::ranges::any_of(files, &PolicyFile::reports_only)
                          ? merge_with_reports(files, surroundings, listing)
                          : LayerMerger(files, surroundings, listing).merge());
  for (const PolicyFile& file : files) {
    add_sinks(file, policy.audit_sinks, listing);
    if (!file.sha256.empty())
      policy.sources.push_back({file.name, file.layer, file.sha256, file.reports_only});
  }
  return policy;
}

bool is_closed_by_organisation(std::span<const PolicyFile> files, std::string_view key) {
  // Each would be a way around a list of hosts.
  const bool follows_hosts = key == "allowUdp" || key == "allowListen" || key == "http.allow";
  return std::ranges::any_of(files, [&](const PolicyFile& file) {
    return file.layer == Layer::organisation && !file.reports_only &&
           (file.states(key) || (follows_hosts && file.states("allowNetwork")));
  });
}

}  // namespace execgate
