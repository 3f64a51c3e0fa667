#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"

namespace execgate {

// Adds `certificate` to what each kind of client trusts, through files in `folder` and variables that name
// them. Returns what execgate itself trusts, as PEM: read now, so that the sandbox cannot add to it.
Result<std::string> extend_trust(std::string_view certificate, const std::string& folder,
                                 Environment& environment);

// As PEM, those that the clients' own variables name.
std::string certificates_of_clients(const Environment& environment);

// For a run with no certificate to add: copies the user's own trust files to where the sandbox can read them.
Result<> carry_trust(const std::string& folder, const std::string& workspace, Environment& environment);

}  // namespace execgate
