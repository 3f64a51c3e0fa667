#pragma once

#include <sys/types.h>

#include "engine/base/policy.hpp"

// The fields of the records that are about a run as a whole. Each text starts with a comma.
namespace execgate {

struct RunFacts {
  std::string workspace;
  std::string agent;
  bool has_private_view = false;
  uid_t user = 0;
};

std::string start_fields(const RunFacts& facts);
std::string policy_fields(const Policy& policy);
// As in "user" and "uid".
std::string user_fields(std::string_view name_key, std::string_view id_key, uid_t user);

}  // namespace execgate
