#include "engine/http/request_summary.hpp"

#include <algorithm>

#include "engine/http/request_rewrite.hpp"
#include "engine/wire/request_path.hpp"

namespace execgate {
namespace {

// Web frameworks let these stand for the method or the path.
Result<> check_has_no_override(const HttpHead& request, std::string_view query) {
  constexpr std::string_view overrides[] = {"x-http-method-override", "x-http-method", "x-method-override",
                                            "x-original-url", "x-rewrite-url"};
  for (const HttpHeader& header : request.headers) {
    std::string name = ascii_lower(header.name);
    std::ranges::replace(name, '_', '-');
    if (std::ranges::count(overrides, name) > 0) return fail("it has the header {}", header.name);
  }
  for (const std::string_view parameters : split(query, '&')) {
    for (const std::string_view parameter : split(parameters, ';')) {
      const std::string name = ascii_lower(percent_decoded(parameter.substr(0, parameter.find('='))));
      if (name == "_method" || name == "$httpmethod") return fail("its query has the parameter {}", name);
    }
  }
  return {};
}

Result<> normalise_request(HttpHead& request, std::string& path) {
  const size_t length = std::min(request.target.find('?'), request.target.size());
  path = TRY(RequestPath::parse(std::string_view(request.target).substr(0, length))).text;
  TRY(check_has_no_override(
      request, std::string_view(request.target).substr(std::min(length + 1, request.target.size()))));
  if (request.method == "WEBSOCKET" || std::ranges::any_of(request.method, [](char c) { return c >= 'a'; }))
    return fail("its method is not one of HTTP's, which are in capitals");
  if (asks_for_websocket(request) && request.method != "GET") return fail("only a GET can open a WebSocket");
  request.target.replace(0, length, path);
  return {};
}

}  // namespace

RequestSummary summarise_request(HttpHead& request) {
  RequestSummary summary{request.method, request.target.substr(0, request.target.find_first_of("?#"))};
  if (const auto normalised = normalise_request(request, summary.path); !normalised) {
    summary.objection = normalised.error().message;
  } else if (asks_for_websocket(request)) {
    summary.method = "WEBSOCKET";
  }
  return summary;
}

}  // namespace execgate
