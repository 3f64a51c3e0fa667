#include "engine/learn/request_learner.hpp"

#include <algorithm>

#include "engine/hosts/request_list.hpp"
#include "engine/policy/entries.hpp"

namespace execgate {
namespace {

std::string whole_host_of(const Entry& entry) {
  return fmt::format("* {}/**", RequestRule::host_text(entry.text));
}

}  // namespace

void lift_request_questions(Policy& policy, bool network_is_denied) {
  std::set<std::string> narrowed;
  std::vector<Entry> lifts;
  for (const Entry& entry : policy.http_allow) {
    if (narrowed.insert(whole_host_of(entry)).second && !network_is_denied &&
        entry.layer != Layer::organisation)
      lifts.push_back({whole_host_of(entry)});
  }
  std::erase_if(policy.http_ask, [&](const Entry& entry) {
    if (entry.layer != Layer::run) return false;
    // An allow would narrow the host, or open more hosts than the ask did.
    const auto rule = RequestRule::parse(entry.text);
    if (!rule || !is_exact(rule->host)) return true;
    lifts.push_back({narrowed.contains(whole_host_of(entry)) ? entry.text : whole_host_of(entry)});
    return true;
  });
  std::ranges::move(lifts, std::back_inserter(policy.http_allow));
}

RequestLearner::RequestLearner(const Policy& base) : allows_(base.http_allow) {
  for (const Entry& entry : allows_) listed_.insert(entry.text);
  for (const auto* list : {&base.http_allow, &base.http_ask}) {
    for (const Entry& entry : *list) lifted_.insert({entry.text, whole_host_of(entry)});
  }
}

void RequestLearner::add(std::string_view target, std::string_view rule) {
  if (listed_.contains(rule)) return void(used_.emplace(rule));
  // Otherwise the host rules decided, and the connection's own record teaches that.
  if (lifted_.contains(rule)) by_folder_[std::string(target.substr(0, target.rfind('/')))].emplace(target);
}

std::vector<Entry> RequestLearner::rules() const {
  constexpr size_t max_exact_paths = 2;
  std::vector<Entry> rules;
  std::ranges::copy_if(allows_, std::back_inserter(rules),
                       [&](const Entry& entry) { return used_.contains(entry.text); });
  for (const auto& [folder, targets] : by_folder_) {
    // Only reading is widened: three DELETEs say nothing of a fourth.
    if (targets.size() > max_exact_paths && folder.starts_with("GET ")) {
      rules.push_back({literal_entry(folder) + "/*"});
      continue;
    }
    for (const std::string& target : targets) {
      if (RequestRule::parse(target)) rules.push_back({literal_entry(target)});
    }
  }
  return rules;
}

}  // namespace execgate
