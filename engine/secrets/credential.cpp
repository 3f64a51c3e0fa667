#include "engine/secrets/credential.hpp"

#include <algorithm>
#include <cctype>

namespace execgate {

bool Credential::covers(const Destination& destination) const {
  return any_covers(hosts, destination);
}

bool any_covers(std::span<const HostRule> hosts, const Destination& destination) {
  return std::ranges::any_of(hosts, [&](const HostRule& rule) {
    return destination.port == 0 ? rule.matches_host(destination) : rule.matches(destination);
  });
}

std::string_view placeholder_in(std::string_view text) {
  text.remove_prefix(std::min(text.find(placeholder), text.size()));
  if (text.size() <= placeholder.size() || text[placeholder.size()] != '-')
    return text.substr(0, placeholder.size());
  const auto is_of_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return {text.begin(), std::ranges::find_if_not(text, is_of_name)};
}

bool is_placeholder(std::string_view text) {
  return !text.empty() && placeholder_in(text) == text;
}

std::string as_letters(uint64_t number) {
  std::string letters(14, 'a');
  for (char& letter : letters) letter = static_cast<char>('a' + std::exchange(number, number / 26) % 26);
  return letters;
}

HostRule https_host(std::string_view name) {
  return {.kind = HostRule::Kind::name, .name = std::string(name), .port = 443};
}

Result<HostRule> https_host_of(std::string_view url) {
  const Url parts = Url::split(url);
  const auto destination = Destination::of_url(parts);
  if (!destination || !parts.has_scheme("https")) return fail("not an https URL");
  return HostRule::parse(destination->text());
}

std::string_view without_padding(std::string_view value) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::string_view space = " \t\r\n";
  if (value.starts_with(byte_order_mark)) value.remove_prefix(byte_order_mark.size());
  value.remove_prefix(std::min(value.find_first_not_of(space), value.size()));
  return value.substr(0, value.find_last_not_of(space) + 1);
}

Result<std::string> clean_secret(std::string_view value) {
  constexpr size_t longest = 16384;
  value = without_padding(value);
  if (value.empty()) return fail("the value is empty");
  if (value.size() > longest) return fail("the value is longer than {} bytes", longest);
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c > '~'; })) {
    return fail("the value must be one line of printable ASCII, to go into a header");
  }
  return std::string(value);
}

}  // namespace execgate
