#pragma once

#include "engine/wire/http_message.hpp"

namespace execgate {

// What request rules see of a request.
struct RequestSummary {
  std::string method;       // WEBSOCKET for the request that opens one
  std::string path;         // never with the query
  std::string objection{};  // why a server might act on another method or path than these
};

// Gives the request its normalised path too, so that what is judged is what is sent.
RequestSummary summarise_request(HttpHead& request);

}  // namespace execgate
