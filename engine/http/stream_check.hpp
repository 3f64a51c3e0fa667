#pragma once

#include <functional>
#include <optional>

#include "engine/http/request_reader.hpp"

namespace execgate {

// Is shown each host that a client names, as HOST or HOST:PORT.
using OnNamedHost = std::function<void(std::string_view)>;

// Finds the hosts that a client names in its stream: in TLS's SNI, and in every plain HTTP request.
class StreamCheck {
 public:
  enum class Protocol { unknown, tls, http, other };
  static constexpr size_t max_held = 128 * 1024;

  struct Options {
    OnNamedHost on_host;
    bool needs_name = true;  // refuse TLS without SNI and plain HTTP/2, whose hosts cannot be seen
    std::optional<ProxyForm> proxy{};
  };
  explicit StreamCheck(Options options) : options_(std::move(options)) {}

  // Takes the client's next bytes and returns those that may go upstream once the hosts shown so far have
  // passed.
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
  bool takes_http_1() const { return takes_http_1_; }

 private:
  Result<size_t> step(std::string_view bytes, std::string& out);
  Result<size_t> recognise(std::string_view bytes, std::string& out);
  Result<size_t> check_hello(std::string_view bytes, std::string& out);
  Result<> read_request(std::string_view& bytes, std::string& out);
  Result<> check_head(HttpHead& head);

  Options options_;
  Protocol protocol_ = Protocol::unknown;
  RequestReader requests_{max_held};
  bool in_body_ = false;
  bool may_switch_ = false;
  std::string held_;
  std::string sent_early_;  // the start of `held_`, where that has gone upstream already
  std::string server_name_;
  bool seen_request_ = false;
  bool plainly_tls_ = false;
  bool takes_http_1_ = true;  // by its ClientHello
  bool finished_ = false;
};

}  // namespace execgate
