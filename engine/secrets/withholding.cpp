#include "engine/secrets/withholding.hpp"

#include "engine/data/services.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/wire/http_message.hpp"

namespace execgate {
namespace {

constexpr uint16_t https_port = 443;

HostRule https_host(std::string_view name) {
  return {.kind = HostRule::Kind::name, .name = std::string(name), .port = https_port};
}

// The one host and port of an https URL.
Result<HostRule> host_of_base_url(std::string_view url) {
  constexpr std::string_view scheme = "https://";
  if (!equal_but_for_case(url.substr(0, scheme.size()), scheme)) return fail("not an https URL");
  url.remove_prefix(scheme.size());
  url = url.substr(0, url.find_first_of("/?#"));
  Destination destination = TRY(Destination::parse(url.substr(url.rfind('@') + 1)));
  if (destination.port == 0) destination.port = https_port;
  return HostRule::parse(destination.text());
}

class Withholder {
 public:
  Withholder(const SecretSources& sources, const Environment& given) : sources_(sources), given_(given) {}

  Result<> add_rule(const CredentialRule& rule);
  void add_service(const Service& service);
  Environment sandbox_environment();
  Withheld result;
  std::vector<Credential> redirected;  // by a base URL

 private:
  bool is_passed(std::string_view name) const {
    return std::ranges::count(sources_.passed, name, Environment::name_of) > 0;
  }
  std::optional<std::string> secret_in(const Environment& source, std::string_view name);
  void follow_base_url(const Service& service, std::string_view variable, bool stored,
                       const Credential& credential);
  bool has_login(const Service& service) const;
  bool repeats_secret(std::string_view value) const;

  const SecretSources& sources_;
  const Environment& given_;
  Words managed_;  // variables that get the placeholder
  Words secrets_;
};

std::optional<std::string> Withholder::secret_in(const Environment& source, std::string_view name) {
  const std::string_view value = source.get(name).value_or("");
  if (value.empty() || value == placeholder) return std::nullopt;
  auto secret = clean_secret(value);
  if (!secret) {
    result.notes.push_back(fmt::format("{} is not used: {}", printable(name), secret.error().message));
    return std::nullopt;
  }
  managed_.emplace_back(name);
  if (secret->size() >= shortest_real_secret) secrets_.push_back(*secret);
  return std::move(*secret);
}

Result<> Withholder::add_rule(const CredentialRule& rule) {
  if (is_passed(rule.env)) {
    if (rule.layer != Layer::organisation) return {};
    return fail("--env {}: the organisation's policy keeps this credential out of the sandbox", rule.env);
  }
  auto secret = secret_in(given_, rule.env);
  if (!secret) secret = secret_in(sources_.stored, rule.env);
  if (!secret) return {};
  Credential credential{std::move(*secret), {}, rule.header, rule.format};
  for (const std::string& host : rule.hosts) credential.hosts.push_back(TRY(HostRule::parse(host)));
  result.credentials.push_back(std::move(credential));
  return {};
}

void Withholder::follow_base_url(const Service& service, std::string_view variable, bool stored,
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
      redirected.push_back({credential.secret, {*host}, credential.header, credential.format});
    } else if (!credential.covers({host->name, host->network, host->port})) {
      // A stored secret was given for its service, not for wherever this shell happens to point.
      result.notes.push_back(
          fmt::format("the stored {0} is not sent to {1}; to send it there, add a \"credentials\" entry for "
                      "{0} to the policy",
                      variable, name));
    }
  }
}

bool Withholder::has_login(const Service& service) const {
  const auto folder = given_.get(folder_of(service.login_file));
  return folder && sources_.exists(fmt::format("{}/{}", *folder, base_name(service.login_file)));
}

void Withholder::add_service(const Service& service) {
  auto variables = split(service.variables, ' ');
  // A policy entry says all there is to say about where its variable goes.
  const size_t taken = std::erase_if(variables, [&](std::string_view name) {
    return is_passed(name) || std::ranges::count(sources_.rules, name, &CredentialRule::env) > 0;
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
  if (!has_login(service)) managed_.insert(managed_.end(), variables.begin(), variables.end());

  Credential credential{*secret, {}, std::string(service.header), std::string(service.format)};
  for (const std::string_view host : split(service.hosts, ' ')) credential.hosts.push_back(https_host(host));
  follow_base_url(service, variable, stored, credential);
  result.credentials.push_back(std::move(credential));
  if (!service.git_host.empty()) {
    result.credentials.push_back(
        {*secret, {https_host(service.git_host)}, "Authorization", "Bearer %s", true});
  }
}

bool Withholder::repeats_secret(std::string_view value) const {
  return std::ranges::any_of(secrets_, [&](const auto& secret) { return value.find(secret) != value.npos; });
}

Environment Withholder::sandbox_environment() {
  Words kept;
  Words removed;
  for (const std::string& entry : given_.entries()) {
    const std::string_view name = Environment::name_of(entry);
    const std::string_view value = Environment::value_of(entry);
    if (is_passed(name) || value.empty() || value == placeholder) {
      kept.push_back(entry);
      continue;
    }
    if (std::ranges::count(managed_, name) > 0) continue;

    // The address stays: without PIP_INDEX_URL, say, a private package's name would go to a public index.
    const auto cut = without_url_logins(value);
    const std::string_view rest = cut ? *cut : value;
    if (is_secret_name(name) || holds_secret(value) || repeats_secret(rest) ||
        std::ranges::count(sources_.rules, name, &CredentialRule::env) > 0) {
      removed.push_back(printable(name));
      // git refuses to start where one of its numbered settings is missing.
      if (name.starts_with("GIT_CONFIG_VALUE_")) kept.push_back(fmt::format("{}=", name));
    } else if (cut) {
      removed.push_back("the login in " + printable(name));
      kept.push_back(fmt::format("{}={}", name, rest));
    } else {
      kept.push_back(entry);
    }
  }
  if (!removed.empty()) {
    result.notes.push_back(
        fmt::format("kept out of the sandbox: {} (--env NAME passes one)", join(removed, ", ")));
  }
  Environment environment(std::move(kept));
  for (const std::string& name : managed_) environment.set(name, placeholder);
  return environment;
}

}  // namespace

Result<Withheld> withhold_secrets(const SecretSources& sources, Environment& environment) {
  for (const std::string& option : sources.passed) {
    const std::string_view name = Environment::name_of(option);
    if (name.empty()) return fail("--env needs the name of a variable");
    if (name.size() < option.size()) environment.set(name, Environment::value_of(option));
  }
  Withholder withholder(sources, environment);
  for (const CredentialRule& rule : sources.rules) TRY(withholder.add_rule(rule));
  for (const Service& service : known_services()) withholder.add_service(service);
  // Last, so that a host with a key of its own is not sent another service's.
  std::ranges::move(withholder.redirected, std::back_inserter(withholder.result.credentials));
  environment = withholder.sandbox_environment();
  return std::move(withholder.result);
}

}  // namespace execgate
