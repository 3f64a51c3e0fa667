#include "engine/http/request_reader.hpp"

#include <boost/beast/http/basic_parser.hpp>

namespace execgate {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::iequals;

// The head goes upstream as it was understood here, not as it was sent, so a server cannot read it otherwise.
class RequestCheck::Parser : public http::basic_parser<true> {
 public:
  Parser(const HostCheck& check_host, const ProxyForm* proxy) : check_host_(check_host), proxy_(proxy) {
    header_limit(UINT32_MAX);
    body_limit(UINT64_MAX);
  }

  Result<size_t> feed(std::string_view bytes, std::string& cleared) {
    const bool in_head = !is_header_done();
    if (in_head && bytes.find("\r\n\r\n") == std::string_view::npos) {
      if (bytes.find("\n\n") != std::string_view::npos) return fail("Its HTTP lines do not end in CRLF.");
      return 0;
    }
    error_code error;
    const size_t used = put(boost::asio::buffer(bytes.data(), bytes.size()), error);
    if (error && (in_head || error != http::error::need_more)) {
      return fail("Its HTTP request is malformed: {}.", error.message());
    }
    if (in_head) {
      if (ambiguous_) return fail("Its HTTP request could be read in two ways.");
      for (const auto& host : hosts_) TRY(check_host_(host));
      cleared.append(head_).append(proxy_ ? proxy_->headers : "").append("\r\n");
    } else {
      const auto body = bytes.substr(0, used);
      if (!std::exchange(was_data_, false) && has_bare_line_end(body)) {
        return fail("Its HTTP chunks could be read in two ways.");
      }
      cleared += body;
    }
    return used;
  }

  bool may_switch() const { return may_switch_ && !proxy_; }

 private:
  using Text = boost::beast::string_view;

  static bool has_bare_line_end(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      if ((text[i] == '\n') != (i > 0 && text[i - 1] == '\r')) return true;
    }
    return false;
  }

  void on_request_impl(http::verb verb, Text method, Text raw_target, int version, error_code&) override {
    std::string target(raw_target);
    if (verb == http::verb::connect) {
      hosts_.push_back(target);
      may_switch_ = true;
    } else if (target.starts_with('/')) {
      if (proxy_) target.insert(0, "http://" + proxy_->authority);
    } else if (const size_t scheme = target.find("://"); scheme != std::string::npos) {
      const size_t start = scheme + 3;
      hosts_.push_back(target.substr(start, target.find_first_of("/?", start) - start));
    } else if (target != "*") {
      ambiguous_ = true;
    }
    // A proxy would open a tunnel, or echo its own password.
    if (proxy_ && (may_switch_ || iequals(method, "TRACE") ||
                   !target.starts_with("http://" + proxy_->authority + "/"))) {
      ambiguous_ = true;
    }
    version_ = version;
    head_ = fmt::format("{} {} HTTP/1.{}\r\n", std::string_view(method), target, version % 10);
  }

  void on_field_impl(http::field field, Text name, Text value, error_code&) override {
    if (field == http::field::host) hosts_.emplace_back(value);
    if (field == http::field::transfer_encoding && (!iequals(value, "chunked") || version_ < 11)) {
      ambiguous_ = true;
    }
    if (field == http::field::upgrade) {
      // Requests in HTTP/2 cannot be followed. Without the offer, both sides stay with HTTP/1.1.
      if (iequals(value.substr(0, 2), "h2")) return;
      may_switch_ = true;
    }
    head_.append(name).append(": ").append(value).append("\r\n");
  }

  size_t on_body_impl(Text body, error_code&) override {
    was_data_ = true;
    return body.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text body, error_code& error) override {
    return on_body_impl(body, error);
  }
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  const HostCheck& check_host_;
  const ProxyForm* proxy_;
  std::string head_;
  std::vector<std::string> hosts_;
  int version_ = 0;
  bool ambiguous_ = false;
  bool may_switch_ = false;
  bool was_data_ = false;
};

RequestCheck::RequestCheck(const HostCheck& check_host, const ProxyForm* proxy)
    : parser_(std::make_unique<Parser>(check_host, proxy)) {}
RequestCheck::~RequestCheck() = default;

Result<size_t> RequestCheck::feed(std::string_view bytes, std::string& cleared) {
  return parser_->feed(bytes, cleared);
}

bool RequestCheck::is_done() const {
  return parser_->is_done();
}

bool RequestCheck::may_switch() const {
  return parser_->may_switch();
}

}  // namespace execgate
