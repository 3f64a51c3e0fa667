#include <cstdlib>

#include "launcher/relay/protocol/messages.hpp"

// Whatever either process sends, what is decoded survives another round.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate::relay;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto check = [&](auto decode) {
    const auto message = decode(bytes);
    if (!message) return;
    const std::string again = encode(*message);
    if (again.size() != size || encode(decode(again).value()) != again) std::abort();
  };
  check(decode_report);
  check(decode_order);
  return 0;
}
