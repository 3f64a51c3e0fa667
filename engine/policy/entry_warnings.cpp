#include "engine/policy/entry_warnings.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/base/json_document.hpp"
#include "engine/hosts/host_rule.hpp"
#include "engine/policy/policy_keys.hpp"
#include "engine/policy/request_checks.hpp"

namespace execgate {
namespace {

// Denies are looked up by what could cover an allow, so that the work is linear.
using Denies = std::unordered_map<std::string, std::string_view>;

std::string host_key(HostRule::Kind kind, std::string_view host, uint16_t port) {
  return fmt::format("{} {} {}", static_cast<int>(kind), host, port);
}

std::string host_of(const HostRule& rule) {
  if (rule.labels > 0) return fmt::format("{} {}", rule.labels, rule.name);
  return rule.kind == HostRule::Kind::range ? fmt::format("{}/{}", rule.network.text(), rule.prefix_bits)
                                            : rule.name;
}

Words covering_hosts(std::string_view text) {
  using enum HostRule::Kind;
  const auto rule = HostRule::parse(text);
  if (!rule) return {};
  Words keys;
  for (const uint16_t port : {rule->port, uint16_t{0}}) {
    keys.push_back(host_key(rule->kind, host_of(*rule), port));
    keys.push_back(host_key(everything, "", port));
    if (rule->kind == labels_below) keys.push_back(host_key(any_depth_below, rule->name, port));
    const std::string_view host = rule->name;
    for (size_t dot = host.find('.'); dot != std::string_view::npos; dot = host.find('.', dot + 1)) {
      keys.push_back(host_key(any_depth_below, host.substr(dot + 1), port));
      if (rule->kind == name && dot == host.find('.'))
        keys.push_back(host_key(labels_below, fmt::format("1 {}", host.substr(dot + 1)), port));
    }
  }
  return keys;
}

Words covering_paths(std::string_view path) {
  if (path.find("/..") != std::string_view::npos) return {};
  Words keys{"/"};
  for (; path.size() > 1; path = folder_of(path)) keys.emplace_back(path);
  return keys;
}

}  // namespace

Words setuid_warnings(const Policy& policy) {
  Words warnings;
  for (const CommandRule& rule : policy.allow) {
    const std::string_view program = base_name(std::string_view(rule.match).substr(0, rule.match.find(' ')));
    if (program != "sudo" && program != "su" && program != "doas" && program != "pkexec") continue;
    warnings.push_back(fmt::format("allow rule {} cannot make {} work: the sandbox runs with no_new_privs",
                                   excerpt(rule.match), program));
  }
  return warnings;
}

Words entry_warnings(const Policy& policy) {
  constexpr size_t max_shown = 20;
  Denies hosts, paths;
  for (const Entry& entry : policy.deny_network) {
    if (const auto rule = HostRule::parse(entry.text))
      hosts.emplace(host_key(rule->kind, host_of(*rule), rule->port), entry.text);
  }
  for (const Entry& entry : policy.hide) paths.emplace(entry.text, entry.text);

  Words warnings;
  size_t count = 0;
  for (const EntryList& list : entry_lists) {
    const bool is_host = list.kind == EntryList::Kind::host;
    const Denies& denies = is_host ? hosts : paths;
    const bool has_denies = (is_host || list.kind == EntryList::Kind::path) && !denies.empty();
    if (list.decision != Decision::allow || !has_denies) continue;
    for (const Entry& entry : policy.*list.entries) {
      if (entry.layer == Layer::profile) continue;
      const Words keys = is_host ? covering_hosts(entry.text) : covering_paths(entry.text);
      const auto key =
          std::ranges::find_if(keys, [&](const std::string& key) { return denies.contains(key); });
      if (key == keys.end() || ++count > max_shown) continue;
      warnings.push_back(fmt::format("{} {} can never take effect: it lies under {} {}", list.key,
                                     excerpt(entry.text), is_host ? "denyNetwork" : "filesystem.hide",
                                     excerpt(denies.at(*key))));
    }
  }
  if (count > max_shown)
    warnings.push_back(fmt::format("{} more hosts and paths lie under a deny", count - max_shown));
  std::ranges::move(request_warnings(policy), std::back_inserter(warnings));
  return warnings;
}

}  // namespace execgate
