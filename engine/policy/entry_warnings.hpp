#pragma once

#include "engine/base/policy.hpp"

namespace execgate {

// One printable line for each allowed host or path that lies wholly under a deny; past twenty, a count.
Words entry_warnings(const Policy& policy);

// For where the sandbox runs with no_new_privs: one for each allow rule that names sudo or its like.
Words setuid_warnings(const Policy& policy);

}  // namespace execgate
