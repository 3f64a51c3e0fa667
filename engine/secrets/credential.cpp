#include "engine/secrets/credential.hpp"

#include <algorithm>

namespace execgate {

bool Credential::covers(const Destination& destination) const {
  return any_covers(hosts, destination);
}

bool any_covers(std::span<const HostRule> hosts, const Destination& destination) {
  return std::ranges::any_of(hosts, [&](const HostRule& rule) {
    return destination.port == 0 ? rule.matches_host(destination) : rule.matches(destination);
  });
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
