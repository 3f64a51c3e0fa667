#include <cstdlib>

#include "launcher/decide/control_protocol.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  const std::string text(data, data + size);
  std::ignore = decode_event(text);
  if (const auto request = decode_request(text)) {
    const auto again = decode_request(encode_request(*request));
    if (!again || again->id != request->id || again->answer.approved != request->answer.approved)
      std::abort();
  }
  // Whatever a command holds, its question is one line that a client can read.
  Question question;
  question.id = question.cwd = text;
  question.argv = {text};
  std::string line = encode_requested(question);
  if (take_lines(line).size() != 1 || !decode_event(encode_requested(question))) std::abort();
  return 0;
}
