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

bool contains_in_any_case(std::string_view text, std::string_view lower) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == b; };
  return !std::ranges::search(text, lower, same).empty();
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
    if (bytes.size() < StreamCheck::most_held) return Protocol::unknown;
    return rest.empty() && !method.empty() ? Protocol::other : Protocol::http;
  }
  const bool old_form = method == "GET" && line.find("://") != std::string_view::npos;
  return old_form || contains_in_any_case(line, "http/") ? Protocol::http : Protocol::other;
}

}  // namespace

Result<std::string> StreamCheck::feed(std::string_view bytes) {
  std::string cleared;
  if (!held_.empty()) bytes = held_.append(bytes);
  while (!bytes.empty()) {
    const Protocol before = protocol_;
    const size_t used = TRY(step(bytes, cleared));
    if (used == 0 && protocol_ == before) break;
    bytes.remove_prefix(used);
  }
  if (bytes.size() >= most_held) return fail("It sent more than {} bytes before naming a host.", most_held);
  held_ = std::string(bytes);
  return cleared;
}

Result<> StreamCheck::end() const {
  if (protocol_ != Protocol::unknown || held_.size() == sent_early_.size()) return {};
  return fail("It ended in the middle of what may be a request for another host.");
}

Result<size_t> StreamCheck::step(std::string_view bytes, std::string& cleared) {
  if (protocol_ == Protocol::unknown) return recognise(bytes, cleared);
  std::string output;
  size_t used = bytes.size();
  if (protocol_ == Protocol::http) {
    used = TRY(check_request(bytes, output));
  } else if (protocol_ == Protocol::tls && !finished_) {
    used = TRY(check_hello(bytes, output));
  } else {
    finished_ = true;
    output = bytes;
  }
  if (output.empty()) return used;
  if (!output.starts_with(sent_early_)) return fail("Its HTTP request is malformed.");
  cleared.append(output, std::exchange(sent_early_, {}).size());
  return used;
}

Result<size_t> StreamCheck::recognise(std::string_view bytes, std::string& cleared) {
  protocol_ = options_.proxy ? Protocol::http : protocol_of(bytes);
  if (protocol_ == Protocol::http && bytes.starts_with("PRI * HTTP/2")) {
    if (options_.needs_name || options_.proxy) return fail("The hosts in plain HTTP/2 cannot be checked.");
    protocol_ = Protocol::other;
  }
  // Half a line without a URL names no host, and a client of another protocol may wait for an answer to it.
  if (protocol_ == Protocol::unknown && bytes != "\x16" && !bytes.starts_with("\x16\x03") &&
      bytes.find("://") == std::string_view::npos) {
    cleared += bytes.substr(sent_early_.size());
    sent_early_ = bytes;
  }
  return 0;
}

Result<size_t> StreamCheck::check_hello(std::string_view bytes, std::string& cleared) {
  const auto hello = TRY(read_client_hello(bytes));
  if (!hello.complete) return 0;
  if (!hello.server_name.empty()) {
    TRY(options_.check_host(hello.server_name));
  } else if (options_.needs_name) {
    return fail("Its TLS handshake names no host (SNI).");
  }
  plainly_tls_ = !seen_request_ && sent_early_.empty();
  server_name_ = canonical_name(hello.server_name).value_or("");
  finished_ = true;
  cleared += bytes;
  return bytes.size();
}

Result<size_t> StreamCheck::check_request(std::string_view bytes, std::string& cleared) {
  if (!request_) {
    // Some clients end a body with a line end that is not part of it.
    if (seen_request_ && sent_early_.empty() && (bytes.front() == '\r' || bytes.front() == '\n')) return 1;
    request_.emplace(options_.check_host, options_.proxy ? &*options_.proxy : nullptr);
    seen_request_ = true;
  }
  const size_t used = TRY(request_->feed(bytes, cleared));
  if (request_->is_done()) {
    // The server may decline to switch, so what follows is recognised afresh, not trusted.
    if (request_->may_switch()) protocol_ = Protocol::unknown;
    request_.reset();
  }
  return used;
}

}  // namespace execgate
