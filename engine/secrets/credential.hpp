#pragma once

#include "engine/base/text.hpp"
#include "engine/hosts/host_rule.hpp"

namespace execgate {

// What the sandbox sees in place of a secret.
constexpr std::string_view placeholder = "proxy-managed";
// A shorter value is a dummy, such as "none", and turns up in other text by chance.
constexpr size_t shortest_real_secret = 8;

// A secret, and where it may go.
struct Credential {
  std::string secret;
  std::vector<HostRule> hosts;
  std::string header;
  std::string
      format;  // the header's value, with %s for the secret; if empty, only the placeholder is replaced
  // Which requests get it though they hold no placeholder.
  enum class Unasked : uint8_t { none, git, all };
  Unasked unasked = Unasked::none;
  std::string name{};  // as a rule, its variable
  enum class Source : uint8_t { fixed, store, command, login };
  Source source = Source::fixed;
  std::string stand_in{placeholder};
  // Where no login but execgate's may be used: the hosts of a model service.
  std::vector<HostRule> exclusive_at{};

  // On any port, where the destination has none.
  bool covers(const Destination& destination) const;
};

// On any port, where the destination has none.
bool any_covers(std::span<const HostRule> hosts, const Destination& destination);

// The first placeholder in a text, with its suffix if it has one; empty where there is none.
std::string_view placeholder_in(std::string_view text);
bool is_placeholder(std::string_view text);
// For a placeholder's suffix. With digits, that would look like a secret.
std::string as_letters(uint64_t number);

// That name, on port 443.
HostRule https_host(std::string_view name);
// The one host and port of an https URL.
Result<HostRule> https_host_of(std::string_view url);

// Without a byte-order mark and the white space around it.
std::string_view without_padding(std::string_view value);

// The value without its padding. An error, which does not repeat the value, where it could not be part of a
// header.
Result<std::string> clean_secret(std::string_view value);

}  // namespace execgate
