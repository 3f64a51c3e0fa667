#include "engine/policy/model_hosts.hpp"

#include "engine/hosts/host_rule.hpp"

namespace execgate {

std::optional<std::string> host_rule_of_url(std::string_view url) {
  const bool secure = url.starts_with("https://");
  if (!secure && !url.starts_with("http://")) return std::nullopt;
  url.remove_prefix(url.find("//") + 2);
  url = url.substr(0, url.find_first_of("/?#\\"));
  auto destination = Destination::parse(url.substr(url.rfind('@') + 1));
  if (!destination) return std::nullopt;
  if (destination->port == 0) destination->port = secure ? 443 : 80;
  return destination->text();
}

Words model_hosts(const Profile& profile, const Environment& environment) {
  Words hosts = profile.model_hosts;
  for (const std::string& variable : profile.base_url_variables) {
    if (auto host = host_rule_of_url(environment.get(variable).value_or("")))
      hosts.push_back(std::move(*host));
  }
  return hosts;
}

}  // namespace execgate
