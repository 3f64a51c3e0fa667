#include "launcher/relay/secret_handover.hpp"

#include <set>

#include "engine/data/services.hpp"
#include "engine/hosts/proxy_settings.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/secrets/withholding.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/setup/carried_files.hpp"
#include "launcher/setup/trust_files.hpp"
#include "launcher/state/secret_store.hpp"
#include "launcher/state/token_command.hpp"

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

std::string stamp_of_store(const Places& places) {
  struct stat status{};
  ::stat(store_path(places).c_str(), &status);
  return change_stamp(status);
}

// Not a folder that holds the user's home, where no program would be left to run.
Words plantable_folders(const RunOptions& options, const LoadedPolicy& loaded, const Places& places) {
  Words folders{loaded.workspace, locate(places.sandbox).real};
  for (const Entry& entry : loaded.policy.write)
    folders.push_back(locate(path_in(loaded.workspace, entry.text)).real);
  if (!options.agent_state.empty())
    folders.push_back(real_path(options.agent_state).value_or(loaded.workspace));
  std::erase_if(folders, [home = locate(places.home).real](const std::string& folder) {
    return is_within(home, folder);
  });
  return folders;
}

// `policy allow write` may have given a live run more.
Result<Words> plantable_folders_now(const RunOptions& options, LoadedPolicy loaded, const Places& places) {
  if (const auto machine = TRY(read_machine_layer(places))) {
    const Policy now = TRY(merge_files({&*machine, 1}, loaded.workspace, places));
    std::ranges::copy(now.write, std::back_inserter(loaded.policy.write));
  }
  return plantable_folders(options, loaded, places);
}

}  // namespace

[[gnu::noinline]] Result<> SecretHandover::move_secrets(const LoadedPolicy& loaded) {
  Environment environment = own_environment();
  const auto [for_tunnels, for_plain_requests] = ProxySettings::take_logins(environment);
  if (!for_tunnels.empty() || !for_plain_requests.empty())
    TRY(relay_.set_proxy_logins({for_tunnels, for_plain_requests}));
  const Environment without_logins = environment;

  const SecretSources sources{loaded.policy.credentials, TRY(read_stored_secrets(places_)),
                              options_.passed_variables};
  Withheld withheld = TRY(withhold_secrets(sources, environment));
  for (const std::string& note : withheld.notes) report(note);
  warn_of_secret_argument(options_.command, withheld.credentials);
  TRY(relay_.add_credentials(std::move(withheld.credentials)));
  logins_ = TRY(KeptLogins::open(options_, loaded, places_, plantable_folders(options_, loaded, places_)));
  if (logins_)
    TRY(relay_.add_credentials(login_credentials(logins_->provider, logins_->store.names(), sources)));

  // The values of --env are for the sandbox alone.
  for (const std::string& option : options_.passed_variables) {
    const std::string_view name = Environment::name_of(option);
    const auto own = without_logins.get(name);
    if (name.size() == option.size()) continue;
    environment.unset(name);
    if (own && !is_named_secret(name, *own) && !holds_secret(*own))
      environment.set(name, without_url_logins(*own).value_or(std::string(*own)));
  }
  if (const Environment first = own_environment(); first.entries() != environment.entries())
    first_environment_ = TRY(seal_environment(first));
  replace_own_environment(environment);
  return {};
}

// A stored value may become a command during the run, so that needs a keeper too.
Result<> SecretHandover::start_keeper(const LoadedPolicy& loaded) {
  const auto count_from = [&](Credential::Source source) {
    return std::ranges::count(relay_.credentials(), source, &Credential::source);
  };
  if (count_from(Credential::Source::fixed) == std::ssize(relay_.credentials())) return {};
  Keeper::Setting setting{places_, logins_ ? &logins_->store : nullptr,
                          [&] { return plantable_folders_now(options_, loaded, places_); }};
  if (!options_.confine_files) setting.commands = TRY(read_token_commands(places_));
  Fd environment;
  if (first_environment_ && count_from(Credential::Source::command) > 0)
    environment = TRY(owned(::fcntl(first_environment_.get(), F_DUPFD_CLOEXEC, 0), "dup"));
  wipe_dead_stack();
  return relay_.use_keeper(TRY(keeper_.start(setting)), std::move(environment));
}

[[gnu::noinline]] Result<Words> SecretHandover::resend_stored_secrets(const Policy& policy) {
  const SecretSources sources{policy.credentials, TRY(read_stored_secrets(places_)),
                              options_.passed_variables};
  const std::vector<Credential> stored = TRY(broker_secrets(sources, own_environment())).credentials;
  // A service's secret may lie under any of its variables.
  const auto owner = [&](const Credential& credential) {
    const Service* service = find_service(credential.name);
    const bool has_entry = std::ranges::count(policy.credentials, credential.name, &CredentialRule::env) > 0;
    if (credential.source == Credential::Source::login) return std::string_view();
    return service == nullptr || has_entry ? std::string_view(credential.name) : service->name;
  };
  const std::vector<Credential>& held = relay_.credentials();
  for (const Credential& credential : held) {
    if (credential.source == Credential::Source::fixed || credential.source == Credential::Source::login)
      continue;
    const auto now = std::ranges::find(stored, owner(credential), owner);
    TRY(relay_.replace_secret(now == stored.end()
                                  ? relay::SetSecret{credential.name, ""}
                                  : relay::SetSecret{credential.name, now->secret, now->source}));
  }
  std::set<std::string> left;
  for (const Credential& credential : stored) {
    const auto before = std::ranges::find(held, owner(credential), owner);
    if (before == held.end()) {
      left.insert(fmt::format("needs a restart for {}, which the sandbox did not have at its start",
                              credential.name));
    } else if (before->source == Credential::Source::fixed) {
      left.insert(fmt::format("keeps the {} of its environment, which wins over a stored one", before->name));
    }
  }
  return Words(left.begin(), left.end());
}

[[gnu::noinline]] void wipe_dead_stack() {
  std::array<char, 48 << 10> below;
  ::explicit_bzero(below.data(), below.size());
}

Result<> SecretHandover::begin(const LoadedPolicy& loaded) {
  const Policy& reported = loaded.policy.if_enforced ? *loaded.policy.if_enforced : loaded.policy;
  if (reported.has_request_rules()) TRY(relay_.order_authority());
  store_stamp_ = stamp_of_store(places_);
  auto moved = move_secrets(loaded);
  wipe_dead_stack();
  return moved ? start_keeper(loaded) : std::move(moved);
}

Result<SettingsSecrets*> SecretHandover::open_settings(const Policy& policy, const Environment& environment) {
  const Fd first = std::move(first_environment_);
  return &settings_.emplace(first ? TRY(read_sealed_environment(first.get())) : Environment(), environment,
                            SecretSources{policy.credentials, {}, options_.passed_variables});
}

Result<> SecretHandover::finish(const std::string& folder, const std::string& workspace,
                                const Environment& environment, EnvironmentChanges& variables) {
  SettingsSecrets found = std::exchange(settings_, std::nullopt).value();
  TRY(relay_.add_credentials(std::move(found.credentials)));
  Environment changed = environment;
  for (const std::string& entry : found.variables.entries())
    changed.set(Environment::name_of(entry), Environment::value_of(entry));
  if (const std::string certificate = TRY(relay_.await_certificate()); certificate.empty()) {
    TRY(carry_trust(folder, workspace, changed));
  } else {
    // A tool's variable overrides its setting, and unlike that can name a file of this run's.
    for (const std::string& entry : found.authorities.entries())
      changed.set(Environment::name_of(entry), Environment::value_of(entry));
    // The user did not ask for these hosts to be intercepted, so what their clients trust must do.
    for (const Credential& credential : relay_.credentials()) {
      if (credential.source == Credential::Source::login)
        std::ranges::copy(credential.hosts, std::back_inserter(found.hosts));
    }
    const std::string further = found.hosts.empty() ? "" : certificates_of_clients(changed);
    if (!further.empty()) TRY(relay_.trust(further, std::move(found.hosts)));
    TRY(relay_.trust(TRY(extend_trust(certificate, folder, changed))));
  }
  for (const std::string& entry : changed.entries()) {
    const std::string_view name = Environment::name_of(entry), value = Environment::value_of(entry);
    if (environment.get(name) != value) variables.set(name, value);
  }
  return {};
}

Words SecretHandover::reload(const Policy& policy) {
  if (const std::string stamp = stamp_of_store(places_); std::exchange(store_stamp_, stamp) == stamp)
    return {};
  if (!options_.confine_files)
    return {"needs a restart: the agent can write the secrets' store, so it is not read again"};
  auto left = resend_stored_secrets(policy);
  wipe_dead_stack();
  return left ? std::move(*left) : Words{"it keeps its earlier secrets: " + left.error().message};
}

Environment environment_for_sandbox(const RunOptions& options) {
  Environment environment = own_environment();
  for (const std::string& option : options.passed_variables) {
    if (option.find('=') != std::string::npos)
      environment.set(Environment::name_of(option), Environment::value_of(option));
  }
  return environment;
}

}  // namespace execgate
