#include "engine/http/request_reader.hpp"

#include <utility>

namespace execgate {
namespace {

Result<> check_framing(const HttpHead& request) {
  const auto lengths = request.values_of("Content-Length");
  const auto codings = request.values_of("Transfer-Encoding");
  if (lengths.size() + codings.size() > 1) return fail("it gives its length more than once");
  if (!lengths.empty() && lengths.front().find_first_not_of("0123456789") != std::string_view::npos) {
    return fail("its Content-Length is not a number");
  }
  if (!codings.empty() && (request.version != 11 || !equal_but_for_case(codings.front(), "chunked"))) {
    return fail("its Transfer-Encoding is not HTTP/1.1's chunked");
  }
  for (const HttpHeader& header : request.headers) {
    // Some servers take an underscore for a hyphen.
    if (header.is("Transfer_Encoding") || header.is("Content_Length"))
      return fail("it gives a hidden length");
    if (!header.is("Connection")) continue;
    // A gateway drops the headers that are named here, and would then frame the request in its own way.
    for (const std::string_view list : split(header.value, ',')) {
      for (const std::string_view name : split(list, ' ')) {
        const auto is_named = [&](std::string_view framing) { return equal_but_for_case(name, framing); };
        if (is_named("Content-Length") || is_named("Transfer-Encoding") || is_named("Host")) {
          return fail("its Connection header names {}", name);
        }
      }
    }
  }
  return {};
}

}  // namespace

Result<> ProxyForm::apply(HttpHead& request) const {
  const std::string origin = "http://" + authority;
  if (request.target.starts_with('/')) request.target.insert(0, origin);
  // A proxy would open a tunnel, or echo its own password.
  if (equal_but_for_case(request.method, "CONNECT") || equal_but_for_case(request.method, "TRACE") ||
      !request.target.starts_with(origin + "/")) {
    return fail("it would be meant for the company proxy");
  }
  if (!authorization.empty()) request.headers.push_back({"Proxy-Authorization", authorization});
  return {};
}

Result<bool> RequestReader::read_head(std::string_view& input) {
  if (between_requests_) {
    // Some clients end a body with a line end that is not part of it.
    if (had_request_) input.remove_prefix(std::min(input.find_first_not_of("\r\n"), input.size()));
    if (input.empty()) return false;
    message_.emplace(MessageReader::Kind::request, max_head_);
    between_requests_ = false;
  }
  if (TRY(message_->read_head(input)).empty()) return false;
  TRY(check_framing(head()));
  had_request_ = true;
  return true;
}

Result<bool> RequestReader::read_body(std::string_view& input, std::string& out, Framing framing) {
  const bool reframes = head().chunked && framing != Framing::none;
  chunks_.clear();
  between_requests_ = TRY(message_->read_body(input, reframes ? chunks_ : out));
  if (reframes) {
    append_body(out, chunks_, between_requests_, true,
                framing == Framing::with_trailers ? message_->trailers() : "");
  }
  return between_requests_;
}

}  // namespace execgate
