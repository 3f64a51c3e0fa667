#pragma once

#include "engine/hosts/host_rule.hpp"
#include "engine/wire/request_path.hpp"

namespace execgate {

// An HTTP request, as rules see it.
struct Request {
  std::string method;
  Destination host;
  RequestPath path;

  // METHOD HOST[:PORT]/PATH, or METHOD URL, whose query is dropped. The port is 443 unless it is given.
  // The error of an ambiguous path has the code EILSEQ.
  static Result<Request> parse(std::string_view text);
};

// Whether it has no wildcard.
inline bool is_exact(const HostRule& host) {
  using enum HostRule::Kind;
  return host.kind == name || host.kind == localhost || host.kind == range;
}

// The text that Request::parse reads.
std::string request_text(std::string_view method, const Destination& host, std::string_view path);

// METHOD HOST/PATH. In the path, * is any text within a segment, and ** any number of segments.
struct RequestRule {
  std::string method;  // or *
  HostRule host;
  RequestPath path;

  // An error says what is wrong with the rule, without repeating it.
  static Result<RequestRule> parse(std::string_view text);
  // The HOST of a rule that parses.
  static std::string_view host_text(std::string_view text);

  // Neither looks at the host. For an allow: however a server reads the request.
  bool surely_matches(const Request& request) const;
  // For a deny or an ask: in some reading, and in any case of letters.
  bool may_match(const Request& request) const;
  // Whether it matches all that the other does. It may miss a case, but never says yes wrongly.
  bool covers(const RequestRule& other) const;
};

}  // namespace execgate
