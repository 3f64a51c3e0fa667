#include "engine/http/conversation.hpp"

#include <gmock/gmock.h>

#include "engine/base/base64.hpp"

namespace execgate {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class ConversationTest : public testing::Test {
 protected:
  const std::string secret = "made-up-secret-0123";
  const std::string stars = std::string(secret.size(), '*');
  const std::string get = "GET / HTTP/1.1\r\nHost: a.test\r\n";
  const std::string post = "POST / HTTP/1.1\r\nHost: a.test\r\n";
  const std::string chunked_reply = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::string empty_reply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
  const std::vector<Credential> credentials = {
      {secret, {*HostRule::parse("a.test")}, "Authorization", "Bearer %s", Credential::Unasked::git}};
  std::optional<Conversation> talk;

  void SetUp() override {
    talk.emplace(Conversation::Options{*Destination::parse("a.test:443")}, std::vector{credentials.data()});
  }

  std::string feed(std::string& in, std::string& out, std::string_view bytes, size_t piece) {
    for (size_t at = 0; at < bytes.size(); at += std::min(piece, bytes.size())) {
      in += bytes.substr(at, piece);
      talk->advance();
      while (talk->held_request() != nullptr) talk->admit({});
    }
    return std::exchange(out, {});
  }
  // Each returns what comes out at the other end.
  std::string client(std::string_view bytes, size_t piece = SIZE_MAX) {
    return feed(talk->from_client, talk->to_server, bytes, piece);
  }
  std::string server(std::string_view bytes, size_t piece = SIZE_MAX) {
    return feed(talk->from_server, talk->to_client, bytes, piece);
  }
};

TEST_F(ConversationTest, ReplacesThePlaceholderInItsHeaderOnly) {
  EXPECT_EQ(
      client(post + "authorization: token proxy-managed\r\nX: proxy-managed\r\nAccept-Encoding: gzip\r\n"
                    "Content-Length: 13\r\n\r\nproxy-managed",
             1),
      post + "authorization: Bearer " + secret +
          "\r\nX: proxy-managed\r\nContent-Length: 13\r\nAccept-Encoding: identity\r\n\r\nproxy-managed");
}

TEST_F(ConversationTest, LeavesOtherRequestsAlone) {
  for (const std::string& request :
       {get + "\r\n", get + "Authorization: Bearer own\r\nAccept-Encoding: gzip\r\n\r\n"}) {
    EXPECT_EQ(client(request), request);
  }
}

TEST_F(ConversationTest, ServesBasicLoginsAndGit) {
  EXPECT_THAT(client(get + "Authorization: Basic " + to_base64("me:proxy-managed") + "\r\n\r\n"),
              HasSubstr(to_base64("me:" + secret)));
  EXPECT_THAT(client("GET /o/r.git/info/refs?service=git-upload-pack HTTP/1.1\r\nHost: a.test\r\n\r\n"),
              HasSubstr("Authorization: Basic " + to_base64("oauth2:" + secret)));
}

TEST_F(ConversationTest, FramesChunksAnew) {
  const std::string head = post + "Transfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(client(head + "002;x=y\r\nab\r\n1\r\nc\r\n0\r\nAuthorization: proxy-managed\r\n\r\n"),
            head + "3\r\nabc\r\n0\r\n\r\n");
  EXPECT_EQ(client(head + "0\r\n\r\n", 1), head + "0\r\n\r\n");
}

TEST_F(ConversationTest, RefusesWhatCouldBeReadTwoWays) {
  const std::string requests[] = {get + "Host: a.test\r\n\r\n",
                                  "GET / HTTP/1.1\r\n\r\n",
                                  "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n",
                                  "GET / HTTP/1.1\r\nHost: a.test:444\r\n\r\n",
                                  "GET / HTTP/1.1\r\nHost: a.test@b.test\r\n\r\n",
                                  "GET https://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
                                  "CONNECT / HTTP/1.1\r\nHost: a.test\r\n\r\n",
                                  "TRACE / HTTP/1.1\r\nHost: a.test\r\n\r\n",
                                  "GET / HTTP/1.1\nHost: a.test\n\n",
                                  "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
                                  "\r\n\r\n",
                                  get + "X: a\r\n b\r\n\r\n",
                                  get + "X: a\rb\r\n\r\n",
                                  get + "X : a\r\n\r\n",
                                  get + "X: " + std::string(70000, 'a') + "\r\n\r\n",
                                  post + "Content-Length: 1\r\nContent-Length: 1\r\n\r\na",
                                  post + "Content-Length: 1, 1\r\n\r\na",
                                  post + "Content-Length: +1\r\n\r\na",
                                  post + "Content-Length: 99999999999999999999999\r\n\r\n",
                                  post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                                  post + "Transfer-Encoding: xchunked\r\n\r\n",
                                  post + "Transfer-Encoding: gzip, chunked\r\n\r\n",
                                  post + "Transfer_Encoding: chunked\r\n\r\n",
                                  post + "Connection: close, content-length\r\nContent-Length: 1\r\n\r\na",
                                  "POST / HTTP/1.0\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n"};
  for (const std::string& request : requests) {
    for (const size_t piece : {size_t{1}, SIZE_MAX}) {
      SetUp();
      EXPECT_EQ(client(request + "\r\n" + get + "\r\n", piece), "") << request.substr(0, 99);
      EXPECT_THAT(talk->to_client, StartsWith("HTTP/1.1 400 ")) << request.substr(0, 99);
      EXPECT_EQ(talk->state(), Conversation::State::finished);
    }
  }
}

TEST_F(ConversationTest, RefusalWaitsForEarlierReplies) {
  const std::string head = post + "Transfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(client(get + "\r\n" + head + "zz\r\n"), get + "\r\n" + head);
  EXPECT_EQ(talk->to_client, "");
  EXPECT_THAT(server(empty_reply), StartsWith(empty_reply + "HTTP/1.1 400 "));
}

TEST_F(ConversationTest, GetWithABodyIsTheLastRequest) {
  const std::string first = get + "Content-Length: 2\r\n\r\nab";
  EXPECT_EQ(client(first + get + "Authorization: proxy-managed\r\n\r\n"), first);
  EXPECT_EQ(server(empty_reply), "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(talk->state(), Conversation::State::finished);
}

TEST_F(ConversationTest, MasksEchoesWhereverThePiecesEnd) {
  const auto reply = [](const std::string& echo) {
    return "HTTP/1.1 200 OK\r\nX: " + echo + "\r\nContent-Length: 43\r\n\r\nma" + echo + echo + "mad";
  };
  for (size_t piece = 1; piece < 120; ++piece) {
    client(get + "\r\n");
    EXPECT_EQ(server(reply(secret), piece), reply(stars)) << piece;
  }
}

TEST_F(ConversationTest, MasksAcrossChunksAndInBase64) {
  client(get + "\r\n");
  EXPECT_EQ(server(chunked_reply + "7\r\nmade-up\r\n"), chunked_reply);
  EXPECT_EQ(server("c\r\n-secret-0123\r\n"), "13\r\n" + stars + "\r\n");
  for (const char* user : {"a:", "ab:", "abc:"}) {
    const std::string login = to_base64(user + secret);
    EXPECT_THAT(server(fmt::format("{:x}\r\n{}\n\r\n", login.size() + 1, login)),
                HasSubstr("********************"));
  }
}

TEST(SecretMask, KnowsASecretInJsonAndInAUrl) {
  SecretMask mask;
  mask.add("made/up+key=");
  std::string text = R"("made\/up+key=" ?key=made%2Fup%2Bkey%3D&)";
  mask.apply(text);
  EXPECT_EQ(text, R"("*************" ?key=******************&)");
}

TEST_F(ConversationTest, HoldsBackAWrongGuessLikeARightOne) {
  client(get + "\r\n");
  EXPECT_EQ(server(chunked_reply + "7\r\nmadXXXX\r\n"), chunked_reply);
  EXPECT_EQ(server("2\r\n\n\n\r\n"), "9\r\nmadXXXX\n\n\r\n");
}

TEST_F(ConversationTest, KnowsWhichRepliesHaveNoBody) {
  client("HEAD / HTTP/1.1\r\nHost: a.test\r\n\r\n" + get + "\r\n" + get + "\r\n");
  const std::string replies = chunked_reply + "HTTP/1.1 100 Continue\r\n\r\n" +
                              "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n" + empty_reply;
  EXPECT_EQ(server(replies), replies);
  EXPECT_FALSE(talk->awaits_reply());
}

TEST_F(ConversationTest, BodyMayEndWithTheConnection) {
  client(get + "\r\n");
  EXPECT_THAT(server("HTTP/1.0 200 OK\r\n\r\n" + secret + " made"), EndsWith(stars + " "));
  talk->server_ended("");
  EXPECT_EQ(talk->to_client, "made");
}

TEST_F(ConversationTest, WebSocketStartsOnlyWhenTheServerAgrees) {
  const std::string upgrade = get + "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
  const std::string agreed = "HTTP/1.1 101 Switching Protocols\r\n\r\n";
  EXPECT_EQ(client(upgrade + "frames"), upgrade);
  EXPECT_EQ(server(agreed + "\x81\x14" + secret + "m", 1), agreed + "\x81\x14" + stars + "m");
  EXPECT_EQ(talk->to_server, "frames");

  SetUp();
  client(upgrade + "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");
  EXPECT_THAT(server(empty_reply), StartsWith(empty_reply + "HTTP/1.1 400 "));
  EXPECT_EQ(talk->to_server, "");

  SetUp();
  EXPECT_THAT(client(get + "Upgrade: h2c\r\n\r\n"), Not(HasSubstr("h2c")));
  EXPECT_THAT(server(agreed), StartsWith("HTTP/1.1 502 "));
}

TEST_F(ConversationTest, UnverifiedServerGetsNothing) {
  talk->server_refused("expired");
  EXPECT_EQ(client(get + "Authorization: proxy-managed\r\n\r\n"), "");
  EXPECT_THAT(talk->to_client, EndsWith("no credential was sent to a.test:443: expired\n"));
}

TEST_F(ConversationTest, StatusNeedsNoReason) {
  client(get + "\r\n");
  const std::string reply = "HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok";
  EXPECT_EQ(server(reply), reply);
}

TEST_F(ConversationTest, MasksAcrossWebSocketFragments) {
  using namespace std::string_literals;
  client(get + "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  server("HTTP/1.1 101 Switching Protocols\r\n\r\n");
  EXPECT_EQ(server("\x01\x09> made-up"), "\x01\x02> ");
  EXPECT_EQ(server("\x89\x01m"), "\x89\x01m");
  EXPECT_EQ(server("\x00\x0d-secret-0123m"s), "\x00\x13"s + stars);
  const std::string more(299, '.');
  EXPECT_EQ(server("\x80\x7e\x01\x2c" + more), "\x00\x7e\x01\x2cm"s + more);
  EXPECT_EQ(server("m"), "\x80\x01m");
}

}  // namespace
}  // namespace execgate
