#include "launcher/setup/trust_files.hpp"

#include <fnmatch.h>

#include <cstdlib>
#include <map>
#include <set>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// What a client trusts while its variable is unset.
enum class Unset { bundle, built_in, left_alone };

constexpr std::pair<std::string_view, Unset> trust_variables[] = {
    {"SSL_CERT_FILE", Unset::bundle},
    {"CURL_CA_BUNDLE", Unset::bundle},
    {"REQUESTS_CA_BUNDLE", Unset::bundle},
    {"GIT_SSL_CAINFO", Unset::bundle},
    {"CARGO_HTTP_CAINFO", Unset::bundle},
    {"NODE_EXTRA_CA_CERTS", Unset::built_in},
    {"DENO_CERT", Unset::built_in},
    // These override one of the above, so they matter only where the user has set them.
    {"AWS_CA_BUNDLE", Unset::left_alone},
    {"CODEX_CA_CERTIFICATE", Unset::left_alone},
    {"NIX_SSL_CERT_FILE", Unset::left_alone},
    {"PIP_CERT", Unset::left_alone},
    {"NPM_CONFIG_CAFILE", Unset::left_alone},
    {"npm_config_cafile", Unset::left_alone},
    {"YARN_CA_FILE_PATH", Unset::left_alone},
    {"YARN_HTTPS_CA_FILE_PATH", Unset::left_alone},
};

std::string system_bundle() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

void add_new_certificates(Words& certificates, const Words& more) {
  for (const std::string& certificate : more) {
    if (std::ranges::count(certificates, certificate) == 0) certificates.push_back(certificate);
  }
}

// Only the certificates: a user's file may hold a private key too.
Result<Words> read_certificate_file(const std::string& path) {
  constexpr size_t largest_bundle = 16 << 20;
  constexpr std::string_view last_words = "CERTIFICATE-----";
  const std::string text = path.empty() ? "" : TRY(read_file(path, largest_bundle));
  Words certificates;
  for (size_t start = 0; (start = text.find("-----BEGIN ", start)) != std::string::npos;) {
    const size_t end = text.find("-----END ", start);
    const size_t close = end == std::string::npos ? end : text.find("-----", end + 5);
    if (close == std::string::npos) break;
    const std::string_view block = std::string_view(text).substr(start, close + 5 - start);
    if (block.ends_with(last_words)) certificates.emplace_back(block);
    start += block.size();
  }
  return certificates;
}

// From a file, or from a folder in which, as for OpenSSL, the files with names like 4f316efb.0 count.
Result<Words> read_certificates(const std::string& path) {
  const auto names = list_folder(path);
  if (!names) return read_certificate_file(path);
  Words certificates;
  for (const std::string& name : *names) {
    if (fnmatch("????????.[0-9]", name.c_str(), 0) != 0) continue;
    add_new_certificates(certificates,
                         read_certificate_file(fmt::format("{}/{}", path, name)).value_or(Words{}));
  }
  return certificates;
}

Result<std::string> share_certificates(const std::string& folder, const Words& some, std::string_view more) {
  constexpr std::string_view suffix = ".pem";
  // With a dot, it outlasts `rm -rf $TMPDIR/*`.
  std::string path = fmt::format("{}/.execgate-ca-XXXXXX{}", folder, suffix);
  const Fd file = TRY(owned(mkostemps(path.data(), suffix.size(), O_CLOEXEC), path));
  // A command may change to another user.
  TRY(checked(fchmod(file.get(), 0444), path));
  TRY(write_all(file.get(), join(some, "\n").append(some.empty() ? "" : "\n").append(more)));
  return path;
}

}  // namespace

Result<std::string> extend_trust(std::string_view certificate, const std::string& folder,
                                 Environment& environment) {
  const std::string system = system_bundle();
  std::string bundle(environment.get("SSL_CERT_FILE").value_or(""));
  if (bundle.empty()) bundle = system;
  const auto own_trust = read_certificates(bundle);
  if (!own_trust) {
    return fail("cannot read the trusted certificates (SSL_CERT_FILE): {}", own_trust.error().message);
  }
  if (own_trust->empty()) {
    report(fmt::format("no host can be verified, so none will get a credential: {}",
                       bundle.empty() ? "install ca-certificates, or set SSL_CERT_FILE"
                                      : printable(bundle) + " holds no PEM certificate"));
  }

  // Clients differ in which of these they trust while their own variable is unset.
  Words usual = *own_trust;
  auto others = split(environment.get("SSL_CERT_DIR").value_or(""), ':');
  others.insert(others.end(), {system, environment.get("CURL_CA_BUNDLE").value_or("")});
  for (const std::string_view other : others) {
    if (other != bundle) add_new_certificates(usual, read_certificates(std::string(other)).value_or(Words{}));
  }
  const std::string usual_copy = TRY(share_certificates(folder, usual, certificate));

  std::map<std::string, std::string> copies;  // by the path of the original
  if (usual.size() == own_trust->size()) copies[bundle] = usual_copy;
  for (const auto& [name, unset] : trust_variables) {
    const std::string original(environment.get(name).value_or(""));
    if (original.empty() && unset != Unset::built_in) {
      // On a system with no bundle, a client has only its own, which ours would replace.
      if (unset == Unset::bundle && !usual.empty()) environment.set(name, usual_copy);
      continue;
    }
    if (!copies.contains(original)) {
      // A file that cannot be read gave its client nothing to trust.
      copies[original] =
          TRY(share_certificates(folder, read_certificates(original).value_or(Words{}), certificate));
    }
    environment.set(name, copies[original]);
  }
  return join(*own_trust, "\n") + "\n";
}

std::string certificates_of_clients(const Environment& environment) {
  std::set<std::string> paths;
  for (const auto& variable : trust_variables) paths.emplace(environment.get(variable.first).value_or(""));
  paths.erase(std::string(environment.get("SSL_CERT_FILE").value_or("")));
  std::string text;
  for (const std::string& path : paths) {
    for (const std::string& certificate : read_certificates(path).value_or(Words{}))
      text += certificate + "\n";
  }
  return text;
}

Result<> carry_trust(const std::string& folder, const std::string& workspace, Environment& environment) {
  std::map<std::string, std::string> copies;
  for (const auto& variable : trust_variables) {
    const auto given = environment.get(variable.first);
    const std::string original = given ? real_path(std::string(*given)).value_or("") : "";
    const auto holds_it = [&](std::string_view readable) { return is_within(original, readable); };
    if (original.empty() || holds_it("/etc") || holds_it("/usr") || holds_it(workspace)) continue;
    if (!copies.contains(original)) {
      const auto certificates = read_certificates(original);
      copies[original] = certificates ? TRY(share_certificates(folder, *certificates, "")) : original;
    }
    environment.set(variable.first, copies[original]);
  }
  return {};
}

}  // namespace execgate
