#include <cstdlib>

#include "engine/http/conversation.hpp"
#include "engine/http/request_summary.hpp"
#include "engine/wire/request_path.hpp"

// Whatever a client sends, and however it is cut up, the secret goes out only as its own header's value.
// The second half of the input plays the server.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  if (size == 0) return 0;
  const size_t piece = data[0] + 1;
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  const Credential credentials[] = {{"made-up-secret", {*HostRule::parse("a.test")}, "Key", "<%s>"}};
  if (input.find(credentials[0].secret) != std::string_view::npos) return 0;

  Conversation talk({*Destination::parse("a.test:443"), true}, {credentials});
  talk.from_client = "POST / HTTP/1.1\r\nHost: a.test\r\nKey: proxy-managed\r\n";
  for (size_t at = 0; at < size - 1; at += piece) {
    (at < size / 2 ? talk.from_client : talk.from_server) += input.substr(at, piece);
    talk.advance();
    while (talk.state() == Conversation::State::open && talk.held_request() != nullptr) {
      // The supervisor reads the path again, and must find what is sent.
      const RequestSummary summary = summarise_request(*talk.held_request());
      if (summary.objection.empty() && RequestPath::parse(summary.path).value().text != summary.path)
        std::abort();
      std::ignore = talk.check_held_login();
      talk.admit({});
    }
  }
  talk.server_ended("");
  for (size_t at = 0; (at = talk.to_server.find("made-up-secret", at + 1)) != std::string::npos;) {
    if (!equal_but_for_case(talk.to_server.substr(at - 8, 8), "\r\nKey: <")) std::abort();
  }
  if (talk.to_client.find("made-up-secret") != std::string::npos) std::abort();
  return 0;
}
