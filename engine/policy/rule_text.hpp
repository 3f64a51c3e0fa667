#pragma once

#include "engine/base/policy.hpp"

namespace execgate {

// A rule as a policy file holds it: JSON on one line. Rules that mean the same have the same text.
std::string rule_json(const CommandRule& rule);
std::string rule_json(const CredentialRule& rule);

// All that a rule says beside its pattern or variable, in printable words.
std::string rule_details(const CommandRule& rule);
std::string rule_details(const CredentialRule& rule);

}  // namespace execgate
