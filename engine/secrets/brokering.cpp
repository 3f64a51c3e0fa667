#include "engine/secrets/brokering.hpp"

#include "engine/data/services.hpp"

namespace execgate {
namespace {

bool overlap(const HostRule& one, const HostRule& other) {
  const auto reaches = [](const HostRule& rule, const HostRule& example) {
    std::string name = example.kind == HostRule::Kind::any_depth_below ? "a." + example.name : example.name;
    for (unsigned label = 0; label < example.labels; ++label) name.insert(0, "a.");
    return rule.matches_host({name, example.network});
  };
  return (one.port == 0 || other.port == 0 || one.port == other.port) &&
         (reaches(one, other) || reaches(other, one));
}

// Whether a request could not tell the two apart by one placeholder.
bool clash(const Credential& one, const Credential& other) {
  if (one.name == other.name || one.stand_in != other.stand_in ||
      (!one.secret.empty() && one.secret == other.secret) || !equal_but_for_case(one.header, other.header))
    return false;
  return std::ranges::any_of(one.hosts, [&](const HostRule& host) {
    return std::ranges::any_of(other.hosts, [&](const HostRule& others) { return overlap(host, others); });
  });
}

class SecretBroker {
 public:
  SecretBroker(const SecretSources& sources, const Environment& given) : sources_(sources), given_(given) {}

  Result<> add_rule(const CredentialRule& rule);
  void add_service(const Service& service);
  void tell_apart();
  Brokered result;
  std::vector<Credential> redirected;  // by a base URL

 private:
  std::optional<Credential> secret_in(const Environment& source, std::string_view name);
  void follow_base_url(const Service& service, const Credential& credential);
  bool has_login(const Service& service) const;
  bool is_exclusive(const Service& service) const;

  const SecretSources& sources_;
  const Environment& given_;
};

std::optional<Credential> SecretBroker::secret_in(const Environment& source, std::string_view name) {
  Credential credential{"", {}, "", "", {}, std::string(name)};
  const std::string_view value = source.get(name).value_or("");
  if (&source == &sources_.stored)
    credential.source =
        source.get(command_key(name)) ? Credential::Source::command : Credential::Source::store;
  if (credential.source != Credential::Source::command) {
    if (value.empty() || is_placeholder(value)) return std::nullopt;
    auto secret = clean_secret(value);
    if (!secret) {
      result.notes.push_back(fmt::format("{} is not used: {}", printable(name), secret.error().message));
      return std::nullopt;
    }
    if (secret->size() >= shortest_real_secret) result.secrets.push_back(*secret);
    credential.secret = std::move(*secret);
  }
  result.placeholders.set(name, placeholder);
  return credential;
}

Result<> SecretBroker::add_rule(const CredentialRule& rule) {
  if (sources_.is_passed(rule.env)) {
    if (rule.layer != Layer::organisation) return {};
    return fail("--env {}: the organisation's policy keeps this credential out of the sandbox", rule.env);
  }
  auto credential = secret_in(given_, rule.env);
  if (!credential) credential = secret_in(sources_.stored, rule.env);
  if (!credential) return {};
  credential->header = rule.header;
  credential->format = rule.format;
  credential->unasked = Credential::Unasked::git;
  for (const std::string& host : rule.hosts) credential->hosts.push_back(TRY(HostRule::parse(host)));
  if (const Service* service = find_service(rule.env); service != nullptr && is_exclusive(*service))
    credential->exclusive_at = credential->hosts;
  result.credentials.push_back(std::move(*credential));
  return {};
}

void SecretBroker::follow_base_url(const Service& service, const Credential& credential) {
  const std::string& variable = credential.name;
  const bool stored = credential.source != Credential::Source::fixed;
  for (const std::string_view name : split(service.base_url_variables, ' ')) {
    const std::string_view url = without_padding(given_.get(name).value_or(""));
    if (url.empty()) continue;
    const auto host = https_host_of(url);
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
  std::optional<Credential> credential;
  const auto take_first_in = [&](const Environment& source) {
    for (const std::string_view name : variables) {
      if (auto found = secret_in(source, name); found && !credential) credential = std::move(found);
    }
  };
  take_first_in(given_);
  if (!credential && taken == 0) take_first_in(sources_.stored);
  if (!credential) return;
  // Clients differ in which variable they read: `codex exec` knows only CODEX_API_KEY.
  for (const std::string_view name : variables) {
    if (!has_login(service)) result.placeholders.set(name, placeholder);
  }
  for (const std::string_view entry : split(service.no_login_variables, ' '))
    result.placeholders.set(Environment::name_of(entry), Environment::value_of(entry));

  credential->header = service.header;
  credential->format = service.format;
  if (!service.serves_models) credential->unasked = Credential::Unasked::git;
  if (!service.no_login_variables.empty()) credential->unasked = Credential::Unasked::all;
  for (const std::string& host : service.hosts_in(given_)) {
    const auto rule = HostRule::parse(host + ":443");
    if (!rule) continue;
    credential->hosts.push_back(*rule);
    if (is_exclusive(service)) credential->exclusive_at.push_back({HostRule::Kind::name, host});
  }
  follow_base_url(service, *credential);
  result.credentials.push_back(std::move(*credential));
}

bool SecretBroker::is_exclusive(const Service& service) const {
  return service.serves_models && std::ranges::none_of(split(service.hosts, ' '), [&](std::string_view host) {
           return sources_.passes_key_for(host);
         });
}

// Of two secrets for one header at one host, the later gets its variable's name in its placeholder.
void SecretBroker::tell_apart() {
  std::vector<Credential>& all = result.credentials;
  for (auto later = all.begin(); later != all.end(); ++later) {
    if (std::none_of(all.begin(), later, [&](const Credential& earlier) { return clash(earlier, *later); }))
      continue;
    const std::string stand_in = fmt::format("{}-{}", placeholder, later->name);
    for (Credential& credential : all) {
      if (credential.name == later->name) credential.stand_in = stand_in;
    }
    result.placeholders.set(later->name, stand_in);
    const Service* service = find_service(later->name);
    for (const std::string_view twin : split(service != nullptr ? service->variables : "", ' ')) {
      if (result.placeholders.get(twin) && std::ranges::count(all, twin, &Credential::name) == 0)
        result.placeholders.set(twin, stand_in);
    }
  }
}

}  // namespace

bool SecretSources::passes_key_for(std::string_view host) const {
  return std::ranges::any_of(known_services(), [&](const Service& service) {
    return std::ranges::count(split(service.hosts, ' '), host) > 0 &&
           std::ranges::any_of(split(service.variables, ' '), [&](auto name) { return is_passed(name); });
  });
}

Result<Brokered> broker_secrets(const SecretSources& sources, const Environment& environment) {
  SecretBroker broker(sources, environment);
  for (const CredentialRule& rule : sources.rules) TRY(broker.add_rule(rule));
  for (const Service& service : known_services()) broker.add_service(service);
  // Last, so that the plain placeholder stands for a host's own key.
  std::ranges::move(broker.redirected, std::back_inserter(broker.result.credentials));
  broker.tell_apart();
  return std::move(broker.result);
}

}  // namespace execgate
