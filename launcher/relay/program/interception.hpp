#pragma once

#include "engine/secrets/credential.hpp"
#include "launcher/relay/program/authority.hpp"
#include "launcher/relay/credentials.hpp"

namespace execgate {

// Ends the client's TLS, starts a verified one upstream, and relays the Conversation between them.
// `credentials` must outlive `context`.
Result<> intercept(boost::asio::io_context& context, InterceptedConnection connection,
                   const Destination& host, Authority& authority, std::span<const Credential> credentials);

}  // namespace execgate
