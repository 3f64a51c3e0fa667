#include "engine/http/request_rewrite.hpp"

#include <algorithm>

#include "engine/base/base64.hpp"

namespace execgate {
namespace {

std::vector<std::string_view> values_of(const HttpHead& head, std::string_view name) {
  std::vector<std::string_view> values;
  for (const HttpHeader& header : head.headers) {
    if (header.is(name)) values.emplace_back(header.value);
  }
  return values;
}

Result<> check_host_header(const HttpHead& request, const Destination& host) {
  const auto hosts = values_of(request, "Host");
  if (hosts.size() != 1) return fail("it must have one Host header");
  const auto named = Destination::parse(hosts.front());
  if (!named || named->host() != host.host() || (named->port != 0 && named->port != host.port)) {
    return fail("its Host is not {}", host.text());
  }
  if (!request.target.starts_with('/') && request.target != "*") return fail("its target is not a path");
  return {};
}

Result<> check_framing(const HttpHead& request) {
  const auto lengths = values_of(request, "Content-Length");
  const auto codings = values_of(request, "Transfer-Encoding");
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

bool is_git_request(const HttpHead& request) {
  const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  return path.ends_with("/info/refs") || path.ends_with("/git-upload-pack") ||
         path.ends_with("/git-receive-pack") || path.find("/info/lfs/") != std::string_view::npos;
}

std::string basic_login(std::string_view user, std::string_view password) {
  return "Basic " + to_base64(fmt::format("{}:{}", user, password));
}

// Nothing where the value has no placeholder: a login of the agent's own passes as it is.
std::optional<std::string> with_secret(const HttpHeader& header, const Credential& credential) {
  if (header.value.find(placeholder) != std::string::npos) {
    std::string value = credential.format;
    const size_t slot = value.find("%s");
    return slot == std::string::npos ? value : value.replace(slot, 2, credential.secret);
  }
  constexpr std::string_view basic = "Basic ";
  if (!header.is("Authorization") || !equal_but_for_case(header.value.substr(0, basic.size()), basic))
    return {};
  const std::string login = from_base64(std::string_view(header.value).substr(basic.size()));
  const size_t colon = login.find(':');
  if (colon == std::string::npos) return {};
  const std::string user = login.substr(0, colon);
  const std::string password = login.substr(colon + 1);
  if (password == placeholder) return basic_login(user, credential.secret);
  if (user == placeholder) return basic_login(credential.secret, password);
  return {};
}

bool put_secret(HttpHead& request, const Credential& credential) {
  for (HttpHeader& header : request.headers) {
    if (!header.is(credential.header)) continue;
    auto value = with_secret(header, credential);
    if (value) header.value = std::move(*value);
    return value.has_value();
  }
  if (!credential.for_git || !is_git_request(request)) return false;
  request.headers.push_back({credential.header, basic_login("x-access-token", credential.secret)});
  return true;
}

}  // namespace

Result<> check_request(const HttpHead& request, const Destination& host) {
  // The first makes a tunnel; the others exist to echo the request.
  for (const std::string_view method : {"CONNECT", "TRACE", "TRACK"}) {
    if (equal_but_for_case(request.method, method)) return fail("its method is {}", method);
  }
  TRY(check_host_header(request, host));
  return check_framing(request);
}

bool asks_for_websocket(const HttpHead& request) {
  const auto protocols = values_of(request, "Upgrade");
  return !request.has_body && protocols.size() == 1 && equal_but_for_case(protocols.front(), "websocket");
}

std::string rewritten_request(HttpHead request, std::span<const Credential* const> credentials) {
  if (!asks_for_websocket(request)) {
    std::erase_if(request.headers, [](const HttpHeader& header) { return header.is("Upgrade"); });
  }
  bool has_secret = false;
  for (const Credential* credential : credentials) has_secret |= put_secret(request, *credential);
  if (has_secret) {
    // An echo of the secret could not be masked in a compressed reply.
    std::erase_if(request.headers, [](const HttpHeader& header) {
      return header.is("Accept-Encoding") || header.is("TE") || header.is("Sec-WebSocket-Extensions");
    });
    request.headers.push_back({"Accept-Encoding", "identity"});
  }
  std::string text = fmt::format("{} {} HTTP/1.{}\r\n", request.method, request.target, request.version % 10);
  for (const HttpHeader& header : request.headers) {
    text.append(header.name).append(": ").append(header.value).append("\r\n");
  }
  return text.append("\r\n");
}

}  // namespace execgate
