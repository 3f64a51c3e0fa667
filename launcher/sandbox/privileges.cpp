#include "launcher/sandbox/privileges.hpp"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cstdlib>

#include "launcher/base/fd.hpp"
#include "launcher/kernel/capabilities.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

constexpr uint64_t sandbox_capabilities = [] {
  uint64_t set = 0;
  for (const unsigned capability :
       {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FSETID, CAP_FOWNER, CAP_SETGID, CAP_SETUID, CAP_SETFCAP, CAP_SETPCAP,
        CAP_NET_BIND_SERVICE, CAP_SYS_CHROOT, CAP_KILL, CAP_AUDIT_WRITE}) {
    set |= capability_bit(capability);
  }
  return set;
}();
constexpr uint64_t needed_for_setuid = capability_bit(CAP_SYS_ADMIN) | capability_bit(CAP_SYS_PTRACE) |
                                       capability_bit(CAP_SETPCAP) | capability_bit(CAP_SETUID);

bool keep_only(uint64_t kept) {
  const uint64_t permitted = CapabilitySets::current().permitted & kept;
  return CapabilitySets{permitted, permitted, CapabilitySets::current().inheritable & permitted}.apply();
}

bool limit_bounding_set() {
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    if ((sandbox_capabilities & capability_bit(capability)) == 0 && cap_drop_bound(capability) != 0)
      return false;
  }
  return true;
}

void adopt_environment(const Account& account) {
  // These would lead to the first user's folders.
  for (const char* name : {"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"}) {
    const char* value = std::getenv(name);
    const char* home = std::getenv("HOME");
    if (value != nullptr && home != nullptr && !account.home.empty() && is_within(value, home))
      ::unsetenv(name);
  }
  if (account.name.empty()) return;
  ::setenv("HOME", account.home.c_str(), 1);
  ::setenv("USER", account.name.c_str(), 1);
  ::setenv("LOGNAME", account.name.c_str(), 1);
}

}  // namespace

Result<Privileges> Privileges::become(const std::string& user) {
  Privileges privileges;
  if (user.empty()) return privileges;
  const Account account = TRY(find_account(user));
  if (account.uid == ::geteuid() && account.gid == ::getegid()) return privileges;
  // As a container runtime does, or the user could not reopen them as /dev/stdout.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status{};
    if (::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) && ::getpid() == 1) {
      std::ignore = ::fchown(fd, account.uid, status.st_gid);
    }
  }
  if (::prctl(PR_SET_KEEPCAPS, 1) != 0 || ::setgroups(account.groups.size(), account.groups.data()) != 0 ||
      ::setresgid(account.gid, account.gid, account.gid) != 0 ||
      ::setresuid(account.uid, account.uid, account.uid) != 0) {
    return system_failure("--user needs root, with the capabilities SETUID and SETGID");
  }
  adopt_environment(account);
  privileges.switched_user_ = account.uid != 0;
  return privileges;
}

Result<> Privileges::settle(bool sudo_wanted) {
  const uint64_t held = CapabilitySets::current().permitted;
  if (held == 0) return {};
  if (!keep_only(held)) return system_failure("cannot use its capabilities");
  setuid_works_ = sudo_wanted && (held & needed_for_setuid) == needed_for_setuid;
  // Without SETPCAP the bounding set stays, and no_new_privs keeps an exec from drawing on it.
  if ((held & capability_bit(CAP_SETPCAP)) != 0 && !limit_bounding_set())
    return system_failure("capabilities");
  uint64_t kept = switched_user_ ? 0 : sandbox_capabilities | capability_bit(CAP_SYS_PTRACE);
  if (setuid_works_) kept = sandbox_capabilities | needed_for_setuid | capability_bit(CAP_SYS_RESOURCE);
  if (!keep_only(kept)) return system_failure("cannot drop capabilities");
  return {};
}

Result<> Privileges::settle_for_many_users(bool sudo_wanted) {
  TRY(settle(true));
  setuid_works_ = setuid_works_ && sudo_wanted;
  return {};
}

// The sandbox's own capabilities stay: a process cannot read one that has a capability that it lacks.
Result<> Privileges::give_up_unneeded() {
  constexpr uint64_t for_the_filter = capability_bit(CAP_SYS_ADMIN);
  if ((CapabilitySets::current().permitted & for_the_filter) != 0 && !keep_only(~for_the_filter))
    return system_failure("cannot drop capabilities");
  return checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
}

bool Privileges::prepare_child() const noexcept {
  return setuid_works_ || ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool Privileges::drop_in_child(bool in_user_namespace) const noexcept {
  // Joining a user namespace gives every capability in it.
  const bool keeps_none = switched_user_ || (in_user_namespace && ::geteuid() != 0);
  if (in_user_namespace && (!keeps_none || setuid_works_) && !limit_bounding_set()) return false;
  return CapabilitySets::current().permitted == 0 || keep_only(keeps_none ? 0 : sandbox_capabilities);
}

bool Privileges::could_gain_root() const {
  return switched_user_ && can_follow_setuid();
}

bool Privileges::can_follow_setuid() {
  return (CapabilitySets::current().permitted & needed_for_setuid) == needed_for_setuid;
}

}  // namespace execgate
