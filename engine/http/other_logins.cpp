#include "engine/http/other_logins.hpp"

#include <algorithm>

namespace execgate {
namespace {

// Servers differ in case and punctuation: x-api-key, api_key, apiKey, $key.
bool names_a_login(std::string_view name) {
  std::string letters = ascii_lower(name);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  const auto ends_it = [&](std::string_view end) { return letters.ends_with(end); };
  constexpr std::string_view harmless[] = {"websocketkey", "idempotencykey", "idempotencytoken", "cachekey",
                                           "pagetoken",    "nexttoken",      "synctoken"};
  // Google takes further headers from $httpHeaders.
  constexpr std::string_view logins[] = {
      "authorization", "authentication", "auth",      "key", "token",      "secret",
      "password",      "credential",     "signature", "jwt", "httpheaders"};
  return std::ranges::any_of(logins, ends_it) && std::ranges::none_of(harmless, ends_it);
}

bool is_no_login(std::string_view value) {
  if (equal_but_for_case(value.substr(0, 6), "Bearer")) value.remove_prefix(6);
  value = without_padding(value);
  return value == placeholder_in(value);
}

// Whether nothing that the client chose is left of the header once it has its secret.
bool is_replaced(const HttpHeader& header, const Credential& credential) {
  constexpr size_t max_user_name = 16;
  const std::string login = basic_login_of(header);
  return login.empty() ? !credential.format.empty()
                       : login.size() - placeholder_in(login).size() <= max_user_name;
}

Result<> check_settings(std::string_view place, std::string text) {
  std::ranges::replace(text, ';', '&');
  for (const std::string_view setting : split(text, '&')) {
    const size_t equals = std::min(setting.find('='), setting.size());
    const std::string name = percent_decoded(without_padding(setting.substr(0, equals)));
    if (names_a_login(name) && !is_no_login(setting.substr(std::min(equals + 1, setting.size())))) {
      return fail("the {} {}", place, printable(name.substr(0, 40)));
    }
  }
  return {};
}

}  // namespace

Result<> check_has_no_other_login(const HttpHead& request, std::span<const SecretUse> uses) {
  for (size_t index = 0; index < request.headers.size(); ++index) {
    const HttpHeader& header = request.headers[index];
    const auto use = std::ranges::find(uses, index, &SecretUse::header);
    if (use != uses.end() && is_replaced(header, *use->credential)) continue;
    if (header.is("Cookie")) TRY(check_settings("cookie", header.value));
    // A browser cannot set headers on a WebSocket, so services take a key as one of its protocols.
    const auto is_key = [](std::string_view protocol) {
      const size_t dot = protocol.find('.');
      return names_a_login(protocol.substr(0, dot)) &&
             (dot == protocol.npos || !is_no_login(protocol.substr(dot + 1)));
    };
    if (header.is("Sec-WebSocket-Protocol") ? std::ranges::any_of(split(header.value, ','), is_key)
                                            : names_a_login(header.name) && !is_no_login(header.value)) {
      return fail("the header {}", header.name.substr(0, 40));
    }
  }
  return check_settings("parameter", std::string(Url::split(request.target).query()));
}

void remove_cookies(HttpHead& request) {
  const auto is_of_network = [](std::string_view cookie) {
    cookie = without_padding(cookie);
    return cookie.starts_with("__cf") || cookie.starts_with("_cf") || cookie.starts_with("cf_");
  };
  std::erase_if(request.headers, [&](const HttpHeader& header) {
    return header.is("Cookie") && !std::ranges::all_of(split(header.value, ';'), is_of_network);
  });
}

}  // namespace execgate
