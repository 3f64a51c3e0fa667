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
  std::string format;    // the header's value, with %s for the secret
  bool for_git = false;  // git sends no placeholder, so its requests get the secret unasked

  // On any port, where the destination has none.
  bool covers(const Destination& destination) const;
};

// Without a byte-order mark and the white space around it.
std::string_view without_padding(std::string_view value);

// The value without its padding. An error, which does not repeat the value, where it could not be part of a
// header.
Result<std::string> clean_secret(std::string_view value);

}  // namespace execgate
