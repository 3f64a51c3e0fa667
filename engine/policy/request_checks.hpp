#pragma once

#include <set>

#include "engine/base/policy.hpp"

// What request rules mean for one another.
namespace execgate {

// Users' allows that an organisation's list leaves nothing to open or to narrow.
std::set<std::string> inactive_request_allows(const Policy& policy);
// Of those, and of rules that lie wholly under a stricter one.
Words request_warnings(const Policy& policy);

struct RequestLoosening {
  char sign;
  std::string_view key;
  std::string rule;
};
std::vector<RequestLoosening> request_loosenings(const Policy& before, const Policy& after);

}  // namespace execgate
