#include "engine/hosts/request_rule.hpp"

#include <algorithm>
#include <cerrno>

#include "engine/commands/pattern.hpp"

namespace execgate {
namespace {

constexpr uint16_t secure_port = 443;

Result<std::pair<std::string, std::string_view>> split_method(std::string_view text) {
  const auto words = split(text, ' ');
  if (words.size() != 2) return fail("it is written METHOD HOST/PATH, as in GET example.com/docs/**");
  std::string method(words[0]);
  std::ranges::transform(method, method.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto is_of_name = [](char c) { return (c >= 'A' && c <= 'Z') || c == '-'; };
  if (method != "*" && !std::ranges::all_of(method, is_of_name))
    return fail("the method is one word, such as GET, or *");
  return std::pair(std::move(method), words[1]);
}

template <typename Fits>
bool segments_match(const Words& globs, const Words& segments, Fits fits) {
  // Where to go on if the last ** must take one segment more.
  std::optional<std::pair<size_t, size_t>> retry;
  size_t glob = 0;
  for (size_t at = 0; at < segments.size();) {
    if (glob < globs.size() && globs[glob] == "**") {
      retry = {++glob, at};
    } else if (glob < globs.size() && fits(globs[glob], segments[at])) {
      ++glob;
      ++at;
    } else if (retry) {
      glob = retry->first;
      at = ++retry->second;
    } else {
      return false;
    }
  }
  while (glob < globs.size() && globs[glob] == "**") ++glob;
  return glob == globs.size();
}

bool host_covers(const HostRule& wide, const HostRule& narrow) {
  using enum HostRule::Kind;
  if (wide.port != 0 && wide.port != narrow.port) return false;
  if (is_exact(narrow)) return wide.opens({narrow.name, narrow.network});
  if (wide.kind == everything ||
      (wide.kind == narrow.kind && wide.name == narrow.name && wide.labels == narrow.labels))
    return true;
  return wide.kind == any_depth_below && narrow.kind != everything && wide.opens({"any." + narrow.name});
}

}  // namespace

Result<Request> Request::parse(std::string_view text) {
  auto [method, rest] = TRY(split_method(text));
  const Url url = Url::split(rest);
  const auto of_url = Destination::of_url(url);
  if (!url.scheme.empty() && !of_url) return fail("it is no http or https URL");
  Destination host = of_url ? *of_url : TRY(Destination::parse(url.authority));
  if (host.port == 0) host.port = secure_port;
  auto path = RequestPath::parse(url.path().empty() ? "/" : url.path());
  if (!path) return Failure(Error{path.error().message, EILSEQ});
  return Request{method, host, std::move(*path)};
}

std::string request_text(std::string_view method, const Destination& host, std::string_view path) {
  std::string authority = host.text();
  if (host.port == secure_port) authority.erase(authority.rfind(':'));
  return fmt::format("{} {}{}{}", method, authority, path.starts_with('/') ? "" : "/", path);
}

Result<RequestRule> RequestRule::parse(std::string_view text) {
  auto [method, rest] = TRY(split_method(text));
  if (rest.find("://") != std::string_view::npos)
    return fail("it is written without a scheme, and holds for HTTP and HTTPS alike");
  if (rest.find_first_of("?#") != std::string_view::npos) return fail("a query cannot be part of a rule");
  const size_t slash = rest.find('/');
  if (slash == std::string_view::npos) return fail("it needs a path; /** is every path");
  HostRule host = TRY(HostRule::parse(rest.substr(0, slash)));
  RequestPath path = TRY(RequestPath::parse(rest.substr(slash)));
  RequestRule rule{method, std::move(host), std::move(path)};
  for (const std::string& segment : rule.path.segments) {
    if (segment != "**" && segment.find("**") != std::string::npos)
      return fail(
          "** stands for whole segments, so it needs a slash before it, and after it unless it is last");
  }
  return rule;
}

std::string_view RequestRule::host_text(std::string_view text) {
  const std::string_view rest = split(text, ' ').back();
  return rest.substr(0, rest.find('/'));
}

bool RequestRule::surely_matches(const Request& request) const {
  const auto fits = [](std::string_view glob, std::string_view text) { return glob_matches(glob, text); };
  return (method == "*" || method == request.method) &&
         segments_match(path.segments, request.path.segments, fits) &&
         segments_match(path.lenient_segments, request.path.lenient_segments, fits);
}

bool RequestRule::may_match(const Request& request) const {
  const auto fits = [](std::string_view glob, std::string_view text) {
    return glob_matches(ascii_lower(glob), ascii_lower(text));
  };
  // A server handles both as it does a GET.
  const bool is_like_get = request.method == "HEAD" || request.method == "WEBSOCKET";
  return (method == "*" || method == request.method || (method == "GET" && is_like_get)) &&
         (segments_match(path.segments, request.path.segments, fits) ||
          segments_match(path.lenient_segments, request.path.lenient_segments, fits));
}

bool RequestRule::covers(const RequestRule& other) const {
  const auto fits = [](std::string_view glob, std::string_view text) {
    return text != "**" && glob_matches(glob, text);
  };
  return (method == "*" || method == other.method) && host_covers(host, other.host) &&
         segments_match(path.segments, other.path.segments, fits);
}

}  // namespace execgate
