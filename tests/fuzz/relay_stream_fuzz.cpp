#include "engine/hosts/host_rule.hpp"
#include "engine/http/stream_check.hpp"

// The first byte says how the network cuts the rest into pieces.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  if (size == 0) return 0;
  const size_t piece = data[0] + 1;
  const std::string_view stream(reinterpret_cast<const char*>(data + 1), size - 1);
  StreamCheck check({[](std::string_view host) { std::ignore = check_host_rule(host); }});
  for (size_t at = 0; at < stream.size() && check.feed(stream.substr(at, piece));) at += piece;
  return 0;
}
