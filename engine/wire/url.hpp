#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace execgate {

// The parts of SCHEME://LOGIN@AUTHORITY/REST, as views of the text. It splits what people really type, which
// RFC 3986 often rejects: no scheme, or a password with a bare @. Callers check the parts that they use.
struct Url {
  std::string_view scheme{};
  std::optional<std::string_view> login{};
  std::string_view authority{};  // HOST or HOST:PORT
  std::string_view rest{};       // the path, query and fragment

  static Url split(std::string_view text);
  // For a URL that has no path to speak of, so that its password may hold a bare / ? or #.
  static Url split_server(std::string_view text);

  bool has_scheme(std::string_view name) const;
  std::string_view host() const;
  std::string_view port() const;
  std::string_view path() const;
  std::string_view query() const;
};

// A % that starts no escape stays.
std::string percent_decoded(std::string_view text);

bool equal_but_for_case(std::string_view one, std::string_view other);
std::string ascii_lower(std::string_view text);

}  // namespace execgate
