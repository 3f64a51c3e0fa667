#include "engine/http/request_rewrite.hpp"

#include <algorithm>

#include "engine/base/base64.hpp"
#include "engine/secrets/login.hpp"

namespace execgate {
namespace {

Result<> check_host_header(const HttpHead& request, const Destination& host) {
  const auto hosts = request.values_of("Host");
  if (hosts.size() != 1) return fail("it must have one Host header");
  const auto named = Destination::parse(hosts.front());
  // A client of localhost connects by address.
  const bool is_local = named && named->is_this_host() && host.name.empty() && host.is_this_host();
  if (!named || (named->host() != host.host() && !is_local) ||
      (named->port != 0 && named->port != host.port)) {
    return fail("its Host is not {}", host.text());
  }
  if (!request.target.starts_with('/') && request.target != "*") return fail("its target is not a path");
  return {};
}

bool is_git_request(const HttpHead& request) {
  const std::string_view path = Url::split(request.target).path();
  return path.ends_with("/info/refs") || path.ends_with("/git-upload-pack") ||
         path.ends_with("/git-receive-pack") || path.find("/info/lfs/") != std::string_view::npos;
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  const size_t at = text.find(old);
  return at == std::string::npos ? text : text.replace(at, old.size(), with);
}

bool goes_in(const Credential& credential, const HttpHeader& header, bool is_git) {
  if (is_git && credential.unasked == Credential::Unasked::git && header.is("Authorization")) return true;
  return std::ranges::any_of(split(credential.header, ' '), [&](auto name) { return header.is(name); });
}

const Credential* credential_for(const HttpHeader& header, bool is_git,
                                 std::span<const Credential* const> credentials) {
  const std::string login = basic_login_of(header);
  const std::string_view stand_in = placeholder_in(login.empty() ? header.value : login);
  const Credential* first = nullptr;
  for (const Credential* credential : credentials) {
    if (stand_in.empty() || !goes_in(*credential, header, is_git)) continue;
    if (credential->source == Credential::Source::login) {
      if (!login_named_in(header.value).empty() && stand_in.starts_with(credential->stand_in))
        return credential;
    } else if (stand_in == credential->stand_in) {
      return credential;
    } else if (first == nullptr && !credential->name.empty()) {
      first = credential;
    }
  }
  return stand_in == placeholder ? first : nullptr;
}

// Most hosts take any user's name with a token. Where one answers 401, git goes on to the name in its URL.
std::string git_login(const HttpHead& request, const Credential& credential) {
  if (credential.format == "Basic %s") return "Basic " + credential.secret;
  const std::string host = ascii_lower(request.values_of("Host").at(0));
  const char* user = host.starts_with("bitbucket.org")          ? "x-token-auth"
                     : host.find("github") != std::string::npos ? "x-access-token"
                                                                : "oauth2";
  return "Basic " + to_base64(fmt::format("{}:{}", user, credential.secret));
}

std::string with_secret(const HttpHeader& header, const Credential& credential) {
  if (const std::string login = basic_login_of(header); !placeholder_in(login).empty()) {
    return "Basic " + to_base64(replaced(login, placeholder_in(login), credential.secret));
  }
  return credential.format.empty() ? replaced(header.value, placeholder_in(header.value), credential.secret)
                                   : replaced(credential.format, "%s", credential.secret);
}

}  // namespace

Result<> check_request(const HttpHead& request, const Destination& host) {
  // The first makes a tunnel; the others exist to echo the request.
  for (const std::string_view method : {"CONNECT", "TRACE", "TRACK"}) {
    if (equal_but_for_case(request.method, method)) return fail("its method is {}", method);
  }
  return check_host_header(request, host);
}

bool asks_for_websocket(const HttpHead& request) {
  const auto protocols = request.values_of("Upgrade");
  return !request.has_body && protocols.size() == 1 && equal_but_for_case(protocols.front(), "websocket");
}

std::string basic_login_of(const HttpHeader& header) {
  constexpr std::string_view basic = "Basic ";
  const std::string_view value = header.value;
  const bool is_basic =
      header.is("Authorization") && equal_but_for_case(value.substr(0, basic.size()), basic);
  return is_basic && placeholder_in(value).empty() ? from_base64(value.substr(basic.size())) : "";
}

std::vector<SecretUse> find_secret_uses(const HttpHead& request,
                                        std::span<const Credential* const> credentials) {
  std::vector<SecretUse> uses;
  const bool is_git = is_git_request(request);
  for (size_t index = 0; index < request.headers.size(); ++index) {
    if (const Credential* found = credential_for(request.headers[index], is_git, credentials))
      uses.push_back({found, index});
  }
  const auto applies_unasked = [&](const Credential* credential) {
    using enum Credential::Unasked;
    return (credential->unasked == all && uses.empty()) || (credential->unasked == git && is_git);
  };
  const auto found = std::ranges::find_if(credentials, applies_unasked);
  if (found != credentials.end() && request.values_of("Authorization").empty())
    uses.push_back({*found, std::nullopt});
  return uses;
}

void put_secrets(HttpHead& request, std::span<const SecretUse> uses) {
  for (const auto& [credential, header] : uses) {
    if (header) {
      request.headers[*header].value = with_secret(request.headers[*header], *credential);
    } else if (credential->unasked == Credential::Unasked::git) {
      request.headers.push_back({"Authorization", git_login(request, *credential)});
    } else {
      request.headers.push_back({credential->header, replaced(credential->format, "%s", credential->secret)});
    }
  }
}

}  // namespace execgate
