#include "engine/wire/http_message.hpp"

// One of Beast's assertions fails on a valid last chunk that arrives a byte at a time.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>

namespace execgate {

namespace http = boost::beast::http;

class MessageReader::Parser {
 public:
  virtual ~Parser() = default;
  // Takes what it can of `input`. True once the message is complete.
  virtual Result<bool> take(std::string_view& input) = 0;

  HttpHead head;
  std::string trailers;
  std::string* body = nullptr;
};

namespace {

template <bool IsRequest>
class BeastParser final : public MessageReader::Parser, http::basic_parser<IsRequest> {
  using Text = boost::beast::string_view;
  using Code = boost::beast::error_code;

 public:
  BeastParser(bool bodiless, size_t max_head) {
    this->header_limit(max_head);
    this->body_limit(boost::none);
    this->eager(true);
    this->skip(bodiless);
  }

  Result<bool> take(std::string_view& input) override {
    if (this->is_done() || input.empty()) return this->is_done();
    Code code;
    input.remove_prefix(this->put(boost::asio::const_buffer(input.data(), input.size()), code));
    if (code && code != http::error::need_more) return fail("{}", code.message());
    if (body == nullptr) head.has_body = !this->is_done();
    return this->is_done();
  }

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, Code&) override {
    head.method = method;
    head.target = target;
    head.version = version;
  }
  void on_response_impl(int status, Text reason, int version, Code&) override {
    head.reason = reason;
    head.status = status;
    head.version = version;
  }
  void on_field_impl(http::field, Text name, Text value, Code&) override {
    if (body == nullptr) return head.headers.push_back({name, value});
    trailers.append(name).append(": ").append(value).append("\r\n");
  }
  void on_header_impl(Code&) override { head.chunked = this->chunked(); }
  size_t on_body_impl(Text bytes, Code&) override {
    body->append(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, Code& code) override { return on_body_impl(bytes, code); }
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}
};

}  // namespace

bool HttpHeader::is(std::string_view other_name) const {
  return equal_but_for_case(name, other_name);
}

std::vector<std::string_view> HttpHead::values_of(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const HttpHeader& header : headers) {
    if (header.is(name)) values.emplace_back(header.value);
  }
  return values;
}

void HttpHead::remove(std::string_view name) {
  std::erase_if(headers, [&](const HttpHeader& header) { return header.is(name); });
}

std::string HttpHead::text() const {
  std::string text = method.empty() ? fmt::format("HTTP/1.{} {} {}\r\n", version % 10, status, reason)
                                    : fmt::format("{} {} HTTP/1.{}\r\n", method, target, version % 10);
  for (const HttpHeader& header : headers)
    text.append(header.name).append(": ").append(header.value).append("\r\n");
  return text.append("\r\n");
}

void append_body(std::string& out, std::string_view bytes, bool complete, bool chunked,
                 std::string_view trailers) {
  if (!chunked) {
    out.append(bytes);
    return;
  }
  if (!bytes.empty()) out.append(fmt::format("{:x}\r\n", bytes.size())).append(bytes).append("\r\n");
  if (complete) out.append("0\r\n").append(trailers).append("\r\n");
}

std::string own_reply(std::string_view status, std::string_view cause) {
  const std::string body = fmt::format("execgate: {}\n", printable(cause));
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}", status,
      body.size(), body);
}

MessageReader::MessageReader(Kind kind, size_t max_head) : max_head_(max_head) {
  if (kind == Kind::request) {
    parser_ = std::make_unique<BeastParser<true>>(false, max_head);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind == Kind::response_to_head, max_head);
  }
}

MessageReader::~MessageReader() = default;

const std::string& MessageReader::trailers() const {
  return parser_->trailers;
}

HttpHead& MessageReader::head() {
  return parser_->head;
}

Result<std::string_view> MessageReader::read_head(std::string_view& input) {
  // Beast unfolds folded lines, which servers disagree about, and would wait for ever on bare line feeds.
  for (size_t feed = 0; (feed = input.find('\n', searched_)) < max_head_;) {
    if (feed == 0 || input[feed - 1] != '\r') return fail("a line does not end in CRLF");
    if (input[searched_] == ' ' || input[searched_] == '\t') return fail("a header is folded over lines");
    const bool is_last = feed == searched_ + 1;
    searched_ = feed + 1;
    if (!is_last) continue;

    const std::string_view text = input.substr(0, searched_);
    std::string_view rest = text;
    // Clients take a status with no space after it; Beast does not.
    std::string spaced;
    if (constexpr size_t end = std::string_view("HTTP/1.1 200").size();
        text.starts_with("HTTP/") && text.find('\r') == end) {
      rest = spaced.assign(text).insert(end, " ");
    }
    TRY(parser_->take(rest));
    if (!rest.empty()) return fail("the head is malformed");
    input.remove_prefix(text.size());
    return text;
  }
  if (input.size() >= max_head_) return fail("the head is longer than {} bytes", max_head_);
  return std::string_view();
}

Result<bool> MessageReader::read_body(std::string_view& input, std::string& into) {
  parser_->body = &into;
  const bool complete = TRY(parser_->take(input));
  if (!complete && input.size() >= max_head_) return fail("a chunk's header or the trailer is too long");
  return complete;
}

}  // namespace execgate
