#include "engine/wire/client_hello.hpp"

#include "engine/wire/byte_reader.hpp"

namespace execgate {
namespace {

constexpr unsigned handshake_record = 22;
constexpr unsigned client_hello_message = 1;
constexpr unsigned server_name_extension = 0;
constexpr unsigned protocols_extension = 16;

Failure malformed_hello() {
  return fail("Its TLS ClientHello is malformed.");
}

// Servers differ on which of two names counts, so only one is accepted.
Result<ClientHello> read_hello_body(std::string_view body) {
  ByteReader hello(body);
  hello.take(2 + 32);  // version and random
  hello.counted(1);    // session
  hello.counted(2);    // cipher suites
  hello.counted(1);    // compression methods
  ByteReader extensions(hello.rest().empty() ? "" : hello.counted(2));
  std::string_view name;
  bool takes_http_1 = true;
  while (!extensions.rest().empty()) {
    const unsigned type = extensions.number(2);
    ByteReader extension(extensions.counted(2));
    if (type == protocols_extension)
      takes_http_1 = extension.rest().find("\x08http/1.") != std::string_view::npos;
    if (type != server_name_extension) continue;
    ByteReader names(extension.counted(2));
    if (!name.empty() || names.number(1) != 0) return malformed_hello();
    name = names.counted(2);
    if (name.empty() || !names.rest().empty() || !extension.rest().empty()) return malformed_hello();
  }
  if (hello.overran() || extensions.overran() || !hello.rest().empty()) return malformed_hello();
  return ClientHello{true, std::string(name), takes_http_1};
}

}  // namespace

Result<ClientHello> read_client_hello(std::string_view stream) {
  ByteReader records(stream);
  std::string handshake;
  while (true) {
    const unsigned type = records.number(1);
    records.take(2);  // version
    const auto fragment = records.counted(2);
    if (records.overran()) return ClientHello{};
    if (type != handshake_record || fragment.empty()) return malformed_hello();
    handshake += fragment;

    ByteReader message(handshake);
    if (message.number(1) != client_hello_message) return malformed_hello();
    const auto body = message.counted(3);
    if (!message.overran()) return read_hello_body(body);
  }
}

}  // namespace execgate
