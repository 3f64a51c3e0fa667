#pragma once

#include <sys/types.h>

#include <optional>

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"

// Users and groups from /etc/passwd and /etc/group alone: a static binary cannot load name service modules.
namespace execgate {

struct Account {
  std::string name;  // empty for a bare number
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home{};
  std::vector<gid_t> groups{};
};

std::vector<Account> all_accounts();
std::optional<Account> account_of(uid_t uid);
// Its number, where it has no name.
std::string user_name(uid_t uid);
// Of a name or a number.
std::optional<gid_t> group_id(std::string_view name);
// USER or USER:GROUP, each a name or a number.
Result<Account> find_account(std::string_view option);

}  // namespace execgate
