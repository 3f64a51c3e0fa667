#include "launcher/relay/secret_handover.hpp"

#include <set>

#include "engine/hosts/proxy_settings.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/secrets/withholding.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/trust_files.hpp"
#include "launcher/state/secret_store.hpp"

namespace execgate {
namespace {

// The command is passed on byte for byte, so what the user's own shell expanded cannot be kept out.
void warn_of_secret_argument(const Words& command, std::span<const Credential> credentials) {
  const auto is_in_command = [&](const Credential& credential) {
    return credential.secret.size() >= shortest_real_secret &&
           join(command, " ").find(credential.secret) != std::string::npos;
  };
  if (std::ranges::any_of(credentials, is_in_command)) {
    report(
        "the command's arguments give the sandbox and the audit log a credential's real value; "
        "let the sandbox expand the variable: sh -c '... $NAME'");
  }
}

// The kernel shows the initial strings in /proc/PID/environ for as long as the process lives.
void replace_own_environment(const Environment& wanted) {
  std::set<std::string_view> missing(wanted.entries().begin(), wanted.entries().end());
  char** kept = environ;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (missing.erase(*entry) > 0) {
      *kept++ = *entry;
    } else {
      ::explicit_bzero(*entry, std::strlen(*entry));
    }
  }
  *kept = nullptr;
  for (const std::string_view entry : missing) {
    ::setenv(std::string(Environment::name_of(entry)).c_str(),
             std::string(Environment::value_of(entry)).c_str(), 0);
  }
}

[[gnu::noinline]] Result<> move_secrets(RelayClient& relay, const RunOptions& options, const Policy& policy,
                                        const Places& places) {
  Environment environment = own_environment();
  const auto [for_tunnels, for_plain_requests] = ProxySettings::take_logins(environment);
  if (!for_tunnels.empty() || !for_plain_requests.empty())
    TRY(relay.set_proxy_logins({for_tunnels, for_plain_requests}));
  const Environment without_logins = environment;

  const SecretSources sources{policy.credentials, TRY(read_stored_secrets(places)), options.passed_variables};
  Withheld withheld = TRY(withhold_secrets(sources, environment));
  for (const std::string& note : withheld.notes) report(note);
  warn_of_secret_argument(options.command, withheld.credentials);
  TRY(relay.add_credentials(std::move(withheld.credentials)));

  // The values of --env are for the sandbox alone.
  for (const std::string& option : options.passed_variables) {
    const std::string_view name = Environment::name_of(option);
    const auto own = without_logins.get(name);
    if (name.size() == option.size()) continue;
    environment.unset(name);
    if (own && !is_named_secret(name, *own) && !holds_secret(*own))
      environment.set(name, without_url_logins(*own).value_or(std::string(*own)));
  }
  replace_own_environment(environment);
  return {};
}

[[gnu::noinline]] Result<Words> resend_stored_secrets(RelayClient& relay, const Places& places) {
  Environment stored = TRY(read_stored_secrets(places));
  for (const Credential& credential : relay.credentials()) {
    if (credential.source != Credential::Source::store) continue;
    TRY(relay.replace_secret(credential.name,
                             clean_secret(stored.get(credential.name).value_or("")).value_or("")));
  }
  for (const Credential& credential : relay.credentials()) stored.unset(credential.name);
  Words unused;
  for (const std::string& entry : stored.entries()) unused.emplace_back(Environment::name_of(entry));
  return unused;
}

}  // namespace

[[gnu::noinline]] void wipe_dead_stack() {
  std::array<char, 48 << 10> below;
  ::explicit_bzero(below.data(), below.size());
}

Result<> hand_over_secrets(RelayClient& relay, const RunOptions& options, const Policy& policy,
                           const Places& places) {
  if (policy.has_request_rules()) TRY(relay.order_authority());
  auto done = move_secrets(relay, options, policy, places);
  wipe_dead_stack();
  return done;
}

Result<> set_up_trust(RelayClient& relay, const std::string& folder, const std::string& workspace,
                      Environment& environment) {
  const std::string certificate = TRY(relay.await_certificate());
  if (certificate.empty()) return carry_trust(folder, workspace, environment);
  return relay.trust(TRY(extend_trust(certificate, folder, environment)));
}

Environment environment_for_sandbox(const RunOptions& options) {
  Environment environment = own_environment();
  for (const std::string& option : options.passed_variables) {
    if (option.find('=') != std::string::npos)
      environment.set(Environment::name_of(option), Environment::value_of(option));
  }
  return environment;
}

Result<Words> reload_stored_secrets(RelayClient& relay, const Places& places) {
  auto unused = resend_stored_secrets(relay, places);
  wipe_dead_stack();
  return unused;
}

}  // namespace execgate
