#pragma once

#include <optional>

#include "engine/http/request_reader.hpp"

namespace execgate {

// Finds the hosts that a client names in its stream: in TLS's SNI, and in every plain HTTP request.
class StreamCheck {
 public:
  enum class Protocol { unknown, tls, http, other };
  static constexpr size_t most_held = 128 * 1024;

  struct Options {
    HostCheck check_host;
    bool needs_name = true;  // refuse TLS without SNI and plain HTTP/2, whose hosts cannot be seen
    std::optional<ProxyForm> proxy{};
  };
  explicit StreamCheck(Options options) : options_(std::move(options)) {}

  // Takes the client's next bytes and returns those that may go upstream now.
  Result<std::string> feed(std::string_view bytes);
  // At the end of the client's stream: an error where bytes of no known protocol would be lost.
  Result<> end() const;
  // Nothing is held back, and the rest of the stream needs no check.
  bool is_finished() const { return finished_; }
  Protocol protocol() const { return protocol_; }
  // Whether the stream was TLS from its first byte, and its ClientHello has passed, in one piece.
  bool is_plainly_tls() const { return plainly_tls_; }
  // The canonical name in the SNI, if there is one.
  const std::string& server_name() const { return server_name_; }

 private:
  Result<size_t> step(std::string_view bytes, std::string& cleared);
  Result<size_t> recognise(std::string_view bytes, std::string& cleared);
  Result<size_t> check_hello(std::string_view bytes, std::string& cleared);
  Result<size_t> check_request(std::string_view bytes, std::string& cleared);

  Options options_;
  Protocol protocol_ = Protocol::unknown;
  std::optional<RequestCheck> request_;
  std::string held_;
  std::string sent_early_;  // the start of `held_`, where that has gone upstream already
  std::string server_name_;
  bool seen_request_ = false;
  bool plainly_tls_ = false;
  bool finished_ = false;
};

}  // namespace execgate
