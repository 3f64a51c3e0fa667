#include "engine/hosts/request_list.hpp"

#include <algorithm>

namespace execgate {

Result<> RequestList::add(const Entry& entry) {
  auto rule = RequestRule::parse(entry.text);
  if (!rule) return fail("request rule {}: {}", shell_quoted(entry.text), rule.error().message);
  auto& sites = sites_[rule->host.kind == HostRule::Kind::localhost ? "" : rule->host.name];
  auto site = std::ranges::find_if(sites, [&](const Site& known) {
    return known.host.kind == rule->host.kind && known.host.port == rule->host.port &&
           known.host.network == rule->host.network && known.host.labels == rule->host.labels;
  });
  if (site == sites.end()) site = sites.insert(site, {rule->host, rules_.size()});

  Indices* shortest = nullptr;
  for (const std::string& segment : rule->path.lenient_segments) {
    if (segment.find('*') != std::string::npos) continue;
    Indices& indices = site->by_segment[ascii_lower(segment)];
    if (shortest == nullptr || indices.size() <= shortest->size()) shortest = &indices;
  }
  (shortest != nullptr ? *shortest : site->by_segment[""]).push_back(rules_.size());
  rules_.emplace_back(std::move(*rule), entry);
  return {};
}

template <typename Visit>
void RequestList::visit_sites(std::string_view name, Visit visit) const {
  for (bool is_last = empty(); !is_last;) {
    if (const auto sites = sites_.find(std::string(name)); sites != sites_.end()) {
      for (const Site& site : sites->second) visit(site);
    }
    is_last = name.empty();
    const size_t dot = name.find('.');
    name = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  }
}

template <typename Fits>
const Entry* RequestList::find(std::string_view name, const RequestPath& path, Fits fits) const {
  if (empty()) return nullptr;
  Words keys{""};
  for (const std::string& segment : path.lenient_segments) keys.push_back(ascii_lower(segment));
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  size_t first = rules_.size();
  visit_sites(name, [&](const Site& site) {
    for (const std::string& key : keys) {
      const auto indices = site.by_segment.find(key);
      if (indices == site.by_segment.end()) continue;
      for (const size_t index : indices->second) {
        if (index < first && fits(rules_[index].first)) first = index;
      }
    }
  });
  return entry_at(first);
}

const Entry* RequestList::find_site(const Destination& host, bool exactly) const {
  size_t first = rules_.size();
  visit_sites(host.name, [&](const Site& site) {
    if ((is_exact(site.host) || !exactly) && site.host.opens(host)) first = std::min(first, site.first);
  });
  return entry_at(first);
}

const Entry* RequestList::naming(const Destination& host) const {
  return find_site(host, false);
}

const Entry* RequestList::naming_exactly(const Destination& host) const {
  return find_site(host, true);
}

const Entry* RequestList::surely_matching(const Request& request) const {
  return find(request.host.name, request.path, [&](const RequestRule& rule) {
    return rule.host.opens(request.host) && rule.surely_matches(request);
  });
}

const Entry* RequestList::maybe_matching(const Request& request) const {
  return find(request.host.name, request.path, [&](const RequestRule& rule) {
    return rule.host.opens(request.host) && rule.may_match(request);
  });
}

const Entry* RequestList::covering(const RequestRule& rule) const {
  return find(rule.host.name, rule.path, [&](const RequestRule& wide) { return wide.covers(rule); });
}

}  // namespace execgate
