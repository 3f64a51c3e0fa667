#include <cstdlib>

#include "engine/wire/client_hello.hpp"

// More bytes never change what a whole ClientHello says.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view stream(reinterpret_cast<const char*>(data), size);
  const auto early = execgate::read_client_hello(stream.substr(0, size / 2));
  const auto late = execgate::read_client_hello(stream);
  if (early && early->complete && (!late || late->server_name != early->server_name)) std::abort();
  return 0;
}
