#include "engine/hosts/search_list.hpp"

#include <algorithm>

namespace execgate {

bool SearchList::is_short(std::string_view name) const {
  return static_cast<size_t>(std::ranges::count(name, '.')) < ndots;
}

std::string SearchList::stem_of(const std::string& name) const {
  size_t longest = 0;
  for (const auto& domain : domains) {
    if (name.ends_with("." + domain)) longest = std::max(longest, domain.size() + 1);
  }
  return longest == 0 ? "" : name.substr(0, name.size() - longest);
}

Words SearchList::expansions(const std::string& name) const {
  Words names;
  for (const auto& domain : domains) names.push_back(std::string(name).append(".").append(domain));
  return names;
}

Words SearchList::meanings(const std::string& name) const {
  Words names = is_short(name) ? expansions(name) : Words{};
  names.insert(name.find('.') == std::string::npos ? names.end() : names.begin(), name);
  return names;
}

}  // namespace execgate
