#pragma once

#include <memory>

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"
#include "engine/wire/url.hpp"

namespace execgate {

struct HttpHeader {
  std::string name;
  std::string value;
  bool is(std::string_view other_name) const;
};

struct HttpHead {
  std::string method;  // of a request
  std::string target;
  int status = 0;  // of a response
  std::string reason;
  int version = 0;  // 10 or 11
  std::vector<HttpHeader> headers;
  bool chunked = false;
  bool has_body = false;

  std::vector<std::string_view> values_of(std::string_view name) const;
  void remove(std::string_view name);
  // As it is sent.
  std::string text() const;
};

// Takes one HTTP/1 message apart. Each call removes from `input` what it used; the caller keeps the rest
// and offers it again with more.
class MessageReader {
 public:
  enum class Kind { request, response, response_to_head };
  static constexpr size_t usual_max_head = 65000;

  explicit MessageReader(Kind kind, size_t max_head = usual_max_head);
  ~MessageReader();

  // The head's own bytes, or none while it is incomplete.
  Result<std::string_view> read_head(std::string_view& input);
  HttpHead& head();
  // Appends the body's bytes without their framing or trailers. True once the message is complete.
  Result<bool> read_body(std::string_view& input, std::string& into);

  // Whole lines, once the message is complete.
  const std::string& trailers() const;

  class Parser;

 private:
  std::unique_ptr<Parser> parser_;
  size_t max_head_;
  size_t searched_ = 0;
};

// Frames a piece of a body.
void append_body(std::string& out, std::string_view bytes, bool complete, bool chunked,
                 std::string_view trailers = "");
// A reply of execgate's own, which ends the connection.
std::string own_reply(std::string_view status, std::string_view cause);

}  // namespace execgate
