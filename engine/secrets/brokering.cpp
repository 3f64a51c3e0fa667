#include "engine/secrets/brokering.hpp"

#include "engine/data/services.hpp"

namespace execgate {
namespace {

HostRule https_host(std::string_view name) {
  return {.kind = HostRule::Kind::name, .name = std::string(name), .port = 443};
}

// The one host and port of an https URL.
Result<HostRule> host_of_base_url(std::string_view text) {
  const Url url = Url::split(text);
  const auto destination = Destination::of_url(url);
  if (!destination || !url.has_scheme("https")) return fail("not an https URL");
  return HostRule::parse(destination->text());
}

Credential::Source source_of(bool stored) {
  return stored ? Credential::Source::store : Credential::Source::fixed;
}

class SecretBroker {
 public:
  SecretBroker(const SecretSources& sources, const Environment& given) : sources_(sources), given_(given) {}

  Result<> add_rule(const CredentialRule& rule);
  void add_service(const Service& service);
  Brokered result;
  std::vector<Credential> redirected;  // by a base URL

 private:
  std::optional<std::string> secret_in(const Environment& source, std::string_view name);
  void follow_base_url(const Service& service, std::string_view variable, bool stored,
                       const Credential& credential);
  bool has_login(const Service& service) const;
  bool is_exclusive(const Service& service) const;

  const SecretSources& sources_;
  const Environment& given_;
};

std::optional<std::string> SecretBroker::secret_in(const Environment& source, std::string_view name) {
  const std::string_view value = source.get(name).value_or("");
  if (value.empty() || value == placeholder) return std::nullopt;
  auto secret = clean_secret(value);
  if (!secret) {
    result.notes.push_back(fmt::format("{} is not used: {}", printable(name), secret.error().message));
    return std::nullopt;
  }
  result.placeholders.set(name, placeholder);
  if (secret->size() >= shortest_real_secret) result.secrets.push_back(*secret);
  return std::move(*secret);
}

Result<> SecretBroker::add_rule(const CredentialRule& rule) {
  if (sources_.is_passed(rule.env)) {
    if (rule.layer != Layer::organisation) return {};
    return fail("--env {}: the organisation's policy keeps this credential out of the sandbox", rule.env);
  }
  auto secret = secret_in(given_, rule.env);
  const bool stored = !secret;
  if (stored) secret = secret_in(sources_.stored, rule.env);
  if (!secret) return {};
  Credential credential{std::move(*secret), {}, rule.header, rule.format, {}, rule.env, source_of(stored)};
  for (const std::string& host : rule.hosts) credential.hosts.push_back(TRY(HostRule::parse(host)));
  if (const Service* service = find_service(rule.env); service != nullptr && is_exclusive(*service)) {
    credential.exclusive_at = credential.hosts;
  }
  result.credentials.push_back(std::move(credential));
  return {};
}

void SecretBroker::follow_base_url(const Service& service, std::string_view variable, bool stored,
                                   const Credential& credential) {
  for (const std::string_view name : split(service.base_url_variables, ' ')) {
    const std::string_view url = without_padding(given_.get(name).value_or(""));
    if (url.empty()) continue;
    const auto host = host_of_base_url(url);
    if (!host) {
      result.notes.push_back(
          fmt::format("{0} is only sent over https, so {1} will not get it; to give the agent the value "
                      "itself, {2}use --env {0}",
                      variable, name, stored ? "export it and " : ""));
    } else if (!stored) {
      redirected.push_back(credential);
      redirected.back().hosts = {*host};
      if (!credential.exclusive_at.empty()) redirected.back().exclusive_at = {*host};
    } else if (!credential.covers({host->name, host->network, host->port})) {
      // A stored secret was given for its service, not for wherever this shell happens to point.
      result.notes.push_back(
          fmt::format("the stored {0} is not sent to {1}; to send it there, add a \"credentials\" entry for "
                      "{0} to the policy",
                      variable, name));
    }
  }
}

bool SecretBroker::has_login(const Service& service) const {
  const auto folder = given_.get(folder_of(service.login_file));
  return folder && sources_.exists(fmt::format("{}/{}", *folder, base_name(service.login_file)));
}

void SecretBroker::add_service(const Service& service) {
  auto variables = split(service.variables, ' ');
  // A policy entry says all there is to say about where its variable goes.
  const size_t taken = std::erase_if(variables, [&](std::string_view name) {
    return sources_.is_passed(name) || std::ranges::count(sources_.rules, name, &CredentialRule::env) > 0;
  });
  std::optional<std::string> secret;
  std::string_view variable;
  const auto take_first_in = [&](const Environment& source) {
    for (const std::string_view name : variables) {
      if (auto found = secret_in(source, name); found && !secret)
        std::tie(secret, variable) = std::pair(found, name);
    }
  };
  take_first_in(given_);
  const bool stored = !secret && taken == 0;
  if (stored) take_first_in(sources_.stored);
  if (!secret) return;
  // Clients differ in which variable they read: `codex exec` knows only CODEX_API_KEY.
  for (const std::string_view name : variables) {
    if (!has_login(service)) result.placeholders.set(name, placeholder);
  }

  Credential credential{*secret,
                        {},
                        std::string(service.header),
                        std::string(service.format),
                        {},
                        std::string(variable),
                        source_of(stored)};
  for (const std::string_view host : split(service.hosts, ' ')) {
    credential.hosts.push_back(https_host(host));
    if (is_exclusive(service)) credential.exclusive_at.push_back({HostRule::Kind::name, std::string(host)});
  }
  follow_base_url(service, variable, stored, credential);
  result.credentials.push_back(credential);
  if (service.git_host.empty()) return;
  credential.hosts = {https_host(service.git_host)};
  credential.unasked = Credential::Unasked::git;
  result.credentials.push_back(std::move(credential));
}

// Not where the user has handed the sandbox a key of its own for the same hosts.
bool SecretBroker::is_exclusive(const Service& service) const {
  const auto is_handed_over = [&](const Service& other) {
    return other.hosts == service.hosts && std::ranges::any_of(split(other.variables, ' '), [&](auto name) {
             return sources_.is_passed(name);
           });
  };
  return service.serves_models() && std::ranges::none_of(known_services(), is_handed_over);
}

}  // namespace

Result<Brokered> broker_secrets(const SecretSources& sources, const Environment& environment) {
  SecretBroker broker(sources, environment);
  for (const CredentialRule& rule : sources.rules) TRY(broker.add_rule(rule));
  for (const Service& service : known_services()) broker.add_service(service);
  // Last, so that a host with a key of its own is not sent another service's.
  std::ranges::move(broker.redirected, std::back_inserter(broker.result.credentials));
  return std::move(broker.result);
}

}  // namespace execgate
