#include "engine/policy/model_hosts.hpp"

#include "engine/data/services.hpp"
#include "engine/hosts/host_rule.hpp"
#include "engine/secrets/credential.hpp"

namespace execgate {

std::optional<std::string> host_rule_of_url(std::string_view url) {
  const auto destination = Destination::of_url(Url::split(without_padding(url)));
  return destination ? std::optional(destination->text()) : std::nullopt;
}

Words model_hosts(const Profile& profile, const Environment& environment) {
  Words hosts = profile.model_hosts;
  auto variables = base_url_variables(profile.credential_service);
  for (const Service& service : known_services()) {
    const std::string_view chosen = environment.get(service.claude_switch).value_or("");
    if (profile.name != "claude-code" || service.claude_switch.empty() || (chosen != "1" && chosen != "true"))
      continue;
    for (const std::string& host : service.hosts_in(environment)) {
      if (auto rule = host_rule_of_url("https://" + host)) hosts.push_back(std::move(*rule));
    }
    std::ranges::copy(base_url_variables(service.name), std::back_inserter(variables));
  }
  for (const std::string_view variable : variables) {
    if (auto host = host_rule_of_url(environment.get(variable).value_or("")))
      hosts.push_back(std::move(*host));
  }
  return hosts;
}

}  // namespace execgate
