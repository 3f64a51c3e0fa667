#include "engine/wire/url.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace execgate {
namespace {

char lower_letter(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

Url split_url(std::string_view text, std::string_view login_ends) {
  Url url;
  const auto is_of_scheme = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.';
  };
  const size_t length = std::ranges::find_if_not(text, is_of_scheme) - text.begin();
  if (length > 0 && text.substr(length).starts_with("://")) {
    url.scheme = text.substr(0, length);
    text.remove_prefix(length + 3);
  }
  if (const size_t at = text.substr(0, text.find_first_of(login_ends)).rfind('@'); at != text.npos) {
    url.login = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  url.authority = text.substr(0, text.find_first_of("/?#"));
  url.rest = text.substr(url.authority.size());
  return url;
}

}  // namespace

Url Url::split(std::string_view text) {
  return split_url(text, "/?#");
}

Url Url::split_server(std::string_view text) {
  return split_url(text, "");
}

bool Url::has_scheme(std::string_view name) const {
  return equal_but_for_case(scheme, name);
}

std::string_view Url::host() const {
  return authority.substr(0, authority.starts_with('[') ? authority.find(']') + 1 : authority.find(':'));
}

std::string_view Url::port() const {
  return authority.substr(std::min(host().size() + 1, authority.size()));
}

std::string_view Url::path() const {
  return rest.substr(0, rest.find_first_of("?#"));
}

std::string_view Url::query() const {
  const std::string_view after = rest.substr(path().size());
  return after.starts_with('?') ? after.substr(1) : "";
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    uint8_t byte = 0;
    const bool escape = text.front() == '%' && text.size() >= 3 &&
                        std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    decoded += escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

bool equal_but_for_case(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, {}, lower_letter, lower_letter);
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lower_letter);
  return lower;
}

}  // namespace execgate
