#include "launcher/relay/credentials.hpp"

#include "engine/secrets/withholding.hpp"
#include "launcher/base/io.hpp"
#include "launcher/relay/program/interception.hpp"
#include "launcher/setup/trust_files.hpp"
#include "launcher/state/secret_store.hpp"

namespace execgate {
namespace {

Destination destination_of(std::string_view host, uint16_t port) {
  const auto address = Address::parse(host);
  return address ? Destination::of({*address, port}) : Destination{.name = std::string(host), .port = port};
}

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

class RunCredentials final : public Credentials {
 public:
  RunCredentials(std::vector<Credential> credentials, std::unique_ptr<Authority> authority)
      : credentials_(std::move(credentials)), authority_(std::move(authority)) {}

  bool covers(std::string_view host, uint16_t port) const override {
    return std::ranges::any_of(credentials_, [&](const Credential& credential) {
      return credential.covers(destination_of(host, port));
    });
  }

  void serve(boost::asio::io_context& context, InterceptedConnection connection) override {
    if (!covers(connection.host, connection.port)) return;
    const Destination host = destination_of(connection.host, connection.port);
    if (const auto begun = intercept(context, std::move(connection), host, *authority_, credentials_);
        !begun) {
      report(fmt::format("closed a connection to {}: {}", host.text(), begun.error().message));
    }
  }

 private:
  const std::vector<Credential> credentials_;
  std::unique_ptr<Authority> authority_;  // null without credentials
};

}  // namespace

Result<std::unique_ptr<Credentials>> Credentials::create(const RunOptions& options,
                                                         const LoadedPolicy& loaded, const Places& places,
                                                         const std::string& shared_folder,
                                                         Environment& environment) {
  const SecretSources sources{loaded.policy.credentials, TRY(read_stored_secrets(places)),
                              options.passed_variables,
                              [](const std::string& path) { return access(path.c_str(), F_OK) == 0; }};
  Withheld withheld = TRY(withhold_secrets(sources, environment));
  for (const std::string& note : withheld.notes) report(note);
  warn_of_secret_argument(options.command, withheld.credentials);

  std::unique_ptr<Authority> authority;
  if (!withheld.credentials.empty()) {
    authority = TRY(Authority::create());
    authority->trust(TRY(extend_trust(authority->certificate(), shared_folder, environment)));
  } else {
    TRY(carry_trust(shared_folder, loaded.workspace, environment));
  }
  return std::make_unique<RunCredentials>(std::move(withheld.credentials), std::move(authority));
}

}  // namespace execgate
