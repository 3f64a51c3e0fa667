#include "engine/http/stream_check.hpp"

#include <gtest/gtest.h>

#include "engine/wire/dns_message.hpp"

namespace execgate {
namespace {

using namespace std::string_literals;

struct CheckedStream {
  std::string sent;
  bool refused = false;
};

CheckedStream check_in_pieces(std::string_view stream, size_t piece) {
  CheckedStream result;
  StreamCheck check({[&](std::string_view host) { result.refused |= !host.starts_with("a.test"); }});
  for (size_t at = 0; at < stream.size() && !result.refused; at += piece) {
    const auto passed = check.feed(stream.substr(at, piece));
    result.refused |= !passed;
    if (!result.refused) result.sent += *passed;
  }
  return result;
}

std::string name_extension(const std::string& name) {
  return "\0\0"s + framed_for_tcp(framed_for_tcp('\0' + framed_for_tcp(name)));
}

std::string hello_with(const std::string& extensions, size_t record_size = 999) {
  const auto body = "\3\3" + std::string(32, 'r') + "\0\0\2\x13\1\1\0"s + framed_for_tcp(extensions);
  const auto message = "\1\0"s + framed_for_tcp(body);
  std::string records;
  for (size_t at = 0; at < message.size(); at += record_size) {
    records += "\x16\3\1" + framed_for_tcp(message.substr(at, record_size));
  }
  return records;
}

constexpr std::string_view good_request = "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n";
constexpr std::string_view bad_request = "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n";

std::string post_with(std::string_view rest) {
  return fmt::format("POST / HTTP/1.1\r\nHost: a.test\r\n{}", rest);
}

TEST(StreamCheck, GoodStreamsPassUnchanged) {
  const std::string good(good_request), bad(bad_request);
  for (const auto& stream : {
           good + good,
           post_with(fmt::format("Content-Length: {}\r\n\r\n", bad.size())) + bad + good,
           post_with("Transfer-Encoding: chunked\r\n\r\n1\r\n\r\r\n0\r\nSum: 1\r\n\r\n") + good,
           post_with("Upgrade: websocket\r\n\r\n\x81\x02hi"),
           "CONNECT a.test:443 HTTP/1.1\r\n\r\n" + hello_with(name_extension("a.test")),
           hello_with(name_extension("a.test")) + "anything",
           hello_with(name_extension("a.test"), 1),
           "SSH-2.0-OpenSSH_9.2 Debian\r\n\0\0"s,
           "*1\r\n$4\r\nPING\r\n"s,
           "ping"s,
           "\x16\3\0\0\7\0\0\0 a length comes first"s,
       }) {
    for (const size_t piece : {1, 7, 9999}) {
      const auto result = check_in_pieces(stream, piece);
      EXPECT_FALSE(result.refused) << stream << piece;
      EXPECT_EQ(result.sent, stream) << piece;
    }
  }
}

TEST(StreamCheck, AnotherHostNeverGoesOut) {
  const std::string good(good_request), bad(bad_request);
  for (const auto& stream : {
           good + bad,
           "\r\n" + bad,
           "get  /  http/1.1\r\nHost: b.test\r\n\r\n"s,
           "GET / HTTP/1.1\nHost: b.test\n\n"s,
           "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n"s,
           "GET http://b.test/\r\n\r\n"s,
           post_with("Host: b.test\r\n\r\n"),
           post_with("Host : b.test\r\n\r\n"),
           post_with("X: y\nHost: b.test\r\n\r\n"),
           post_with("Upgrade: websocket\r\n\r\n") + bad,
           post_with("Content-Length: 0\r\nContent-Length: 33\r\n\r\n") + bad,
           post_with("Content-Length: 99\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n") + bad,
           post_with("Transfer-Encoding: identity, chunked\r\n\r\n21\r\n") + bad,
           "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\nb.test"s,
           "CONNECT a.test:443 HTTP/1.1\r\n\r\n" + hello_with(name_extension("b.test")),
           hello_with(name_extension("b.test"), 3),
           hello_with(name_extension("a.test") + name_extension("b.test")),
           hello_with(""),
           "\x15\3\1\0\2\1\x5a"s + hello_with(name_extension("b.test")),
           "\x16\3\1\0\0"s + hello_with(name_extension("b.test")),
           hello_with(name_extension("b.test")).replace(1, 2, "\0\0"s),
       }) {
    for (const size_t piece : {1, 7, 9999}) {
      const auto result = check_in_pieces(stream, piece);
      EXPECT_TRUE(result.refused) << stream << piece;
      EXPECT_EQ(result.sent.find("b.test"), std::string::npos) << stream << piece;
    }
  }
}

TEST(StreamCheck, AnOfferOfPlainHttp2IsDropped) {
  EXPECT_EQ(check_in_pieces(post_with("Upgrade: h2c\r\n\r\n"), 99).sent, post_with("\r\n"));
}

TEST(StreamCheck, AnEndlessHeadIsRefused) {
  EXPECT_TRUE(check_in_pieces("GET /" + std::string(StreamCheck::max_held, 'x'), 4096).refused);
}

}  // namespace
}  // namespace execgate
