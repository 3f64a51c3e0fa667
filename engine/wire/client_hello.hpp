#pragma once

#include "engine/base/result.hpp"

namespace execgate {

struct ClientHello {
  bool complete = false;
  std::string server_name{};  // as sent; empty where there is none
  bool takes_http_1 = true;   // it offers that, or names no protocol
};

// Reads the TLS records at the start of a client's stream.
Result<ClientHello> read_client_hello(std::string_view stream);

}  // namespace execgate
