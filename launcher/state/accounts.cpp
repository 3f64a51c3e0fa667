#include "launcher/state/accounts.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>

namespace execgate {
namespace {

template <typename Record>
void each_record(const char* path, Record* (*next)(FILE*), const auto& visit) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "re"), std::fclose);
  while (const Record* record = file ? next(file.get()) : nullptr) visit(*record);
}

std::optional<unsigned> numeric_id(std::string_view text) {
  unsigned id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  return error == std::errc{} && end == text.end() && id != UINT32_MAX ? std::optional(id) : std::nullopt;
}

}  // namespace

std::vector<Account> all_accounts() {
  std::vector<Account> accounts;
  each_record("/etc/passwd", ::fgetpwent, [&](const passwd& user) {
    accounts.push_back({user.pw_name, user.pw_uid, user.pw_gid, user.pw_dir});
  });
  return accounts;
}

std::optional<Account> account_of(uid_t uid) {
  const auto accounts = all_accounts();
  const auto found = std::ranges::find(accounts, uid, &Account::uid);
  return found == accounts.end() ? std::nullopt : std::optional(*found);
}

std::string user_name(uid_t uid) {
  const auto account = account_of(uid);
  return account ? account->name : std::to_string(uid);
}

std::optional<gid_t> group_id(std::string_view name) {
  auto gid = numeric_id(name);
  each_record("/etc/group", ::fgetgrent, [&](const group& entry) {
    if (name == entry.gr_name) gid = entry.gr_gid;
  });
  return gid;
}

Result<Account> find_account(std::string_view option) {
  const std::string_view user = option.substr(0, option.find(':'));
  const std::string_view group_name = option.substr(std::min(user.size() + 1, option.size()));
  const auto accounts = all_accounts();
  const auto named = std::ranges::find(accounts, user, &Account::name);
  const auto uid = named != accounts.end() ? std::optional(named->uid) : numeric_id(user);
  if (!uid) return fail("--user: /etc/passwd has no user {}", shell_quoted(user));
  Account account = named != accounts.end() ? *named : account_of(*uid).value_or(Account{"", *uid, *uid});

  const auto gid = group_name.empty() ? std::optional(account.gid) : group_id(group_name);
  each_record("/etc/group", ::fgetgrent, [&](const group& entry) {
    for (char* const* member = entry.gr_mem; group_name.empty() && *member != nullptr; ++member) {
      if (account.name == *member) account.groups.push_back(entry.gr_gid);
    }
  });
  if (!gid) return fail("--user: /etc/group has no group {}", shell_quoted(group_name));
  account.gid = *gid;
  account.groups.push_back(*gid);
  return account;
}

}  // namespace execgate
