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
  for (const std::string_view variable : base_url_variables(profile.credential_service)) {
    if (auto host = host_rule_of_url(environment.get(variable).value_or("")))
      hosts.push_back(std::move(*host));
  }
  return hosts;
}

}  // namespace execgate
