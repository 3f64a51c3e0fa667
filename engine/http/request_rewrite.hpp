#pragma once

#include "engine/secrets/credential.hpp"
#include "engine/wire/http_message.hpp"

namespace execgate {

// An error for a request that is not plainly for `host`.
Result<> check_request(const HttpHead& request, const Destination& host);

bool asks_for_websocket(const HttpHead& request);

// A secret that a request asks for.
struct SecretUse {
  const Credential* credential;
  std::optional<size_t> header;  // the one that holds its placeholder
};

// `credentials` are those of the request's host.
std::vector<SecretUse> find_secret_uses(const HttpHead& request,
                                        std::span<const Credential* const> credentials);
void put_secrets(HttpHead& request, std::span<const SecretUse> uses);

// The decoded USER:PASSWORD of Basic authentication; empty for any other header.
std::string basic_login_of(const HttpHeader& header);

}  // namespace execgate
