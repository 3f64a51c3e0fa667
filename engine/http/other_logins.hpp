#pragma once

#include "engine/http/request_rewrite.hpp"

namespace execgate {

// For a request to a model service whose credential execgate holds: an error that says where it carries a
// login of its own, under which the service would keep what is sent for somebody else.
Result<> check_has_no_other_login(const HttpHead& request, std::span<const SecretUse> uses);

// Any other cookie than those of the network in front of the service could be a login under an odd name.
void remove_cookies(HttpHead& request);

}  // namespace execgate
