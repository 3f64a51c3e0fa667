#include "engine/http/stream_check.hpp"

#include <algorithm>
#include <cstring>

#include "engine/wire/byte_reader.hpp"
#include "engine/wire/client_hello.hpp"
#include "engine/wire/host_name.hpp"

namespace execgate {
namespace {

using Protocol = StreamCheck::Protocol;
constexpr std::string_view blanks = " \t\r\n\v\f";

bool is_token_character(char c) {
  return c > ' ' && c < 127 && std::strchr("\"(),/:;<=>?@[\\]{}", c) == nullptr;
}

// Servers let an odd version, an alert or an empty record pass before the ClientHello, or take SSL 2's form
// of it. Binary protocols that start with their length must not be mistaken for these.
std::optional<Protocol> binary_protocol_of(std::string_view bytes) {
  constexpr unsigned change_cipher = 20, alert = 21, handshake = 22, data = 23, old_form = 0x80;
  ByteReader reader(bytes);
  const unsigned type = reader.number(1);
  if ((type < change_cipher || type > data) && type != old_form) return std::nullopt;
  const unsigned major = reader.number(1);
  const unsigned minor = reader.number(1);
  const unsigned length = reader.number(2);
  const unsigned first = reader.number(1);
  if (reader.overran()) return Protocol::unknown;
  const bool tls = type == old_form ? minor == 1 && length >> 8U == 3
                                    : (type == handshake && first == 1) || (type == alert && length == 2) ||
                                          (major == 3 && length <= 1);
  return tls ? Protocol::tls : Protocol::other;
}

// Whatever a lenient server could take for a request counts as HTTP, and must then parse strictly.
Protocol protocol_of(std::string_view bytes) {
  if (const auto binary = binary_protocol_of(bytes)) return *binary;
  const auto text = bytes.substr(std::min(bytes.find_first_not_of(blanks), bytes.size()));
  const auto method = text.substr(0, std::ranges::find_if_not(text, is_token_character) - text.begin());
  const auto rest = text.substr(method.size());
  if (!rest.empty() && blanks.find(rest.front()) == std::string_view::npos) return Protocol::other;

  const auto line = rest.substr(0, rest.find('\n'));
  if (line.size() == rest.size()) {
    if (bytes.size() < StreamCheck::max_held) return Protocol::unknown;
    return rest.empty() && !method.empty() ? Protocol::other : Protocol::http;
  }
  const bool old_form = method == "GET" && line.find("://") != std::string_view::npos;
  return old_form || ascii_lower(line).find("http/") != std::string::npos ? Protocol::http : Protocol::other;
}

}  // namespace

Result<std::string> StreamCheck::feed(std::string_view bytes) {
  std::string out;
  if (!held_.empty()) bytes = held_.append(bytes);
  while (!bytes.empty()) {
    const Protocol before = protocol_;
    const size_t used = TRY(step(bytes, out));
    if (used == 0 && protocol_ == before) break;
    bytes.remove_prefix(used);
  }
  if (bytes.size() >= max_held) return fail("It sent more than {} bytes before naming a host.", max_held);
  held_ = std::string(bytes);
  return out;
}

Result<> StreamCheck::end() const {
  if (protocol_ != Protocol::unknown || held_.size() == sent_early_.size()) return {};
  return fail("It ended in the middle of what may be a request for another host.");
}

Result<size_t> StreamCheck::step(std::string_view bytes, std::string& out) {
  if (protocol_ == Protocol::unknown) return recognise(bytes, out);
  std::string output;
  size_t used = bytes.size();
  if (protocol_ == Protocol::http) {
    if (const auto read = read_request(bytes, output); !read) {
      return fail("Its HTTP request is refused: {}.", read.error().message);
    }
    used -= bytes.size();
  } else if (protocol_ == Protocol::tls && !finished_) {
    used = TRY(check_hello(bytes, output));
  } else {
    finished_ = true;
    output = bytes;
  }
  if (output.empty()) return used;
  if (!output.starts_with(sent_early_)) return fail("Its HTTP request is malformed.");
  output.erase(0, std::exchange(sent_early_, {}).size());
  out = out.empty() ? std::move(output) : std::move(out) + output;
  return used;
}

Result<size_t> StreamCheck::recognise(std::string_view bytes, std::string& out) {
  protocol_ = options_.proxy ? Protocol::http : protocol_of(bytes);
  if (protocol_ == Protocol::http && bytes.starts_with("PRI * HTTP/2")) {
    if (options_.needs_name || options_.proxy) return fail("The hosts in plain HTTP/2 cannot be checked.");
    protocol_ = Protocol::other;
  }
  // Half a line without a URL names no host, and a client of another protocol may wait for an answer to it.
  if (protocol_ == Protocol::unknown && bytes != "\x16" && !bytes.starts_with("\x16\x03") &&
      bytes.find("://") == std::string_view::npos) {
    out += bytes.substr(sent_early_.size());
    sent_early_ = bytes;
  }
  return 0;
}

Result<size_t> StreamCheck::check_hello(std::string_view bytes, std::string& out) {
  const auto hello = TRY(read_client_hello(bytes));
  if (!hello.complete) return 0;
  if (!hello.server_name.empty()) {
    options_.on_host(hello.server_name);
  } else if (options_.needs_name) {
    return fail("Its TLS handshake names no host (SNI).");
  }
  plainly_tls_ = !seen_request_ && sent_early_.empty();
  server_name_ = canonical_name(hello.server_name).value_or("");
  takes_http_1_ = hello.takes_http_1;
  finished_ = true;
  out += bytes;
  return bytes.size();
}

Result<> StreamCheck::check_head(HttpHead& head) {
  may_switch_ = head.method == "CONNECT";
  if (may_switch_) {
    options_.on_host(head.target);
  } else if (const Url url = Url::split(head.target); !url.scheme.empty() && !url.login) {
    options_.on_host(url.authority);
  } else if (!head.target.starts_with('/') && head.target != "*") {
    return fail("its target is neither a path nor a URL");
  }
  for (const std::string_view host : head.values_of("Host")) options_.on_host(host);
  // Requests in HTTP/2 cannot be followed. Without the offer, both sides stay with HTTP/1.1.
  std::erase_if(head.headers, [](const HttpHeader& header) {
    return header.is("Upgrade") && ascii_lower(header.value).starts_with("h2");
  });
  may_switch_ = (may_switch_ || !head.values_of("Upgrade").empty()) && !options_.proxy;
  return options_.proxy ? options_.proxy->apply(head) : Result<>{};
}

Result<> StreamCheck::read_request(std::string_view& bytes, std::string& out) {
  if (!in_body_) {
    if (!TRY(requests_.read_head(bytes))) return {};
    seen_request_ = true;
    TRY(check_head(requests_.head()));
    out += requests_.head().text();
  }
  in_body_ = !TRY(requests_.read_body(bytes, out, RequestReader::Framing::with_trailers));
  // The server may decline to switch, so what follows is recognised afresh, not trusted.
  if (!in_body_ && may_switch_) protocol_ = Protocol::unknown;
  return {};
}

}  // namespace execgate
