#pragma once

#include <optional>

#include "engine/wire/http_message.hpp"

namespace execgate {

// For a connection that leads to a company's HTTP proxy, not to the host itself.
struct ProxyForm {
  std::string authority;        // of the host
  std::string authorization{};  // the value of Proxy-Authorization, if there is one

  Result<> apply(HttpHead& request) const;
};

// Every HTTP request passes through one of these, over TLS or not. It refuses what a server could read
// otherwise than it does, and a request goes on as it was understood, not as it was sent. Between the head
// and the body, the caller may take its time.
class RequestReader {
 public:
  explicit RequestReader(size_t max_head = MessageReader::usual_max_head) : max_head_(max_head) {}

  // Each removes from `input` what it used.
  // True once the head is complete.
  Result<bool> read_head(std::string_view& input);
  HttpHead& head() { return message_->head(); }
  // True once the body is complete; the next request follows.
  enum class Framing { none, without_trailers, with_trailers };
  Result<bool> read_body(std::string_view& input, std::string& out, Framing framing);

 private:
  size_t max_head_;
  std::optional<MessageReader> message_;
  bool between_requests_ = true;
  bool had_request_ = false;
  std::string chunks_;
};

}  // namespace execgate
