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
  std::string* body = nullptr;
};

namespace {

template <bool IsRequest>
class BeastParser final : public MessageReader::Parser, http::basic_parser<IsRequest> {
  using Text = boost::beast::string_view;
  using Code = boost::beast::error_code;

 public:
  explicit BeastParser(bool bodiless) {
    this->header_limit(MessageReader::largest_head);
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
  void on_response_impl(int status, Text, int version, Code&) override {
    head.status = status;
    head.version = version;
  }
  void on_field_impl(http::field, Text name, Text value, Code&) override {
    if (body == nullptr) head.headers.push_back({name, value});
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

MessageReader::MessageReader(Kind kind) {
  if (kind == Kind::request) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind == Kind::response_to_head);
  }
}

MessageReader::~MessageReader() = default;

HttpHead& MessageReader::head() {
  return parser_->head;
}

Result<std::string_view> MessageReader::read_head(std::string_view& input) {
  // Beast unfolds folded lines, which servers disagree about, and would wait for ever on bare line feeds.
  for (size_t feed = 0; (feed = input.find('\n', searched_)) < largest_head;) {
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
  if (input.size() >= largest_head) return fail("the head is longer than {} bytes", largest_head);
  return std::string_view();
}

Result<bool> MessageReader::read_body(std::string_view& input, std::string& into) {
  parser_->body = &into;
  const bool complete = TRY(parser_->take(input));
  if (!complete && input.size() >= largest_head) return fail("a chunk's header or the trailer is too long");
  return complete;
}

}  // namespace execgate
