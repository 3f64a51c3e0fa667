#include "engine/http/request_rewrite.hpp"

#include <algorithm>

#include "engine/base/base64.hpp"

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

const Credential* credential_for(const HttpHeader& header, std::span<const Credential* const> credentials) {
  const std::string login = basic_login_of(header);
  const std::string_view stand_in = placeholder_in(login.empty() ? header.value : login);
  const Credential* first = nullptr;
  for (const Credential* credential : credentials) {
    if (!header.is(credential->header)) continue;
    if (stand_in == credential->stand_in) return credential;
    if (first == nullptr && credential->source != Credential::Source::login) first = credential;
  }
  return stand_in == placeholder ? first : nullptr;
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

std::string_view placeholder_in(std::string_view text) {
  text.remove_prefix(std::min(text.find(placeholder), text.size()));
  if (text.size() <= placeholder.size() || text[placeholder.size()] != '-')
    return text.substr(0, placeholder.size());
  const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return {text.begin(), std::ranges::find_if_not(text, is_of_name)};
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
  for (size_t index = 0; index < request.headers.size(); ++index) {
    if (const Credential* found = credential_for(request.headers[index], credentials))
      uses.push_back({found, index});
  }
  const auto applies_unasked = [&](const Credential* credential) {
    using enum Credential::Unasked;
    return (credential->unasked == all || (credential->unasked == git && is_git_request(request))) &&
           request.values_of(credential->header).empty();
  };
  if (const auto found = std::ranges::find_if(credentials, applies_unasked); found != credentials.end()) {
    uses.push_back({*found, std::nullopt});
  }
  return uses;
}

void put_secrets(HttpHead& request, std::span<const SecretUse> uses) {
  for (const auto& [credential, header] : uses) {
    if (header) {
      request.headers[*header].value = with_secret(request.headers[*header], *credential);
    } else if (credential->unasked == Credential::Unasked::git) {
      request.headers.push_back(
          {credential->header, "Basic " + to_base64("x-access-token:" + credential->secret)});
    } else {
      request.headers.push_back({credential->header, replaced(credential->format, "%s", credential->secret)});
    }
  }
}

}  // namespace execgate
