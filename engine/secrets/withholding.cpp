#include "engine/secrets/withholding.hpp"

#include "engine/secrets/secret_spotting.hpp"

namespace execgate {
namespace {

Environment sandbox_environment(const SecretSources& sources, const Environment& given, Brokered& result) {
  const auto repeats_secret = [&](std::string_view value) {
    return std::ranges::any_of(result.secrets,
                               [&](const auto& secret) { return value.find(secret) != value.npos; });
  };
  Words kept;
  Words removed;
  for (const std::string& entry : given.entries()) {
    const std::string_view name = Environment::name_of(entry);
    const std::string_view value = Environment::value_of(entry);
    if (sources.is_passed(name) || value.empty() || is_placeholder(value)) {
      kept.push_back(entry);
      continue;
    }
    if (result.placeholders.get(name)) continue;

    // The address stays: without PIP_INDEX_URL, say, a private package's name would go to a public index.
    const auto cut = without_url_logins(value);
    const std::string_view rest = cut ? *cut : value;
    if (is_named_secret(name, value) || holds_secret(value) || repeats_secret(rest) ||
        std::ranges::count(sources.rules, name, &CredentialRule::env) > 0) {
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
  for (const std::string& entry : result.placeholders.entries()) {
    environment.set(Environment::name_of(entry), Environment::value_of(entry));
  }
  return environment;
}

}  // namespace

Result<Withheld> withhold_secrets(const SecretSources& sources, Environment& environment) {
  for (const std::string& option : sources.passed) {
    const std::string_view name = Environment::name_of(option);
    if (name.empty()) return fail("--env needs the name of a variable");
    if (name.size() < option.size()) environment.set(name, Environment::value_of(option));
  }
  Brokered brokered = TRY(broker_secrets(sources, environment));
  environment = sandbox_environment(sources, environment, brokered);
  return brokered;
}

}  // namespace execgate
