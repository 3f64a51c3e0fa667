#pragma once

#include "engine/secrets/credential.hpp"
#include "engine/wire/http_message.hpp"

namespace execgate {

// An error for a request that is for another host, or that a server could read otherwise than we do.
Result<> check_request(const HttpHead& request, const Destination& host);

bool asks_for_websocket(const HttpHead& request);

// The head to send upstream, with secrets in place of placeholders. `credentials` are those of its host.
std::string rewritten_request(HttpHead request, std::span<const Credential* const> credentials);

}  // namespace execgate
