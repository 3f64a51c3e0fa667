#include "launcher/kernel/acting_as.hpp"

#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "launcher/base/io.hpp"
#include "launcher/kernel/capabilities.hpp"

namespace execgate {
namespace {

Identity own_identity() {
  Identity own;
  ::getresuid(&own.uids[0], &own.uids[1], &own.uids[2]);  // NOLINT(readability-container-data-pointer)
  ::getresgid(&own.gids[0], &own.gids[1], &own.gids[2]);  // NOLINT(readability-container-data-pointer)
  own.uids[3] = ::setfsuid(-1);
  own.gids[3] = ::setfsgid(-1);
  own.groups.resize(::getgroups(0, nullptr));
  std::ignore = ::getgroups(static_cast<int>(own.groups.size()), own.groups.data());
  own.capabilities = CapabilitySets::current().effective;
  return own;
}

// Raw system calls, as the C library's change every thread. The saved ids stay, and with them the way back.
bool become(const Identity& from, const Identity& to) {
  CapabilitySets sets = CapabilitySets::current();
  sets.effective = sets.permitted;
  if (!sets.apply()) return false;
  if (to.groups != from.groups && ::syscall(SYS_setgroups, to.groups.size(), to.groups.data()) != 0)
    return false;
  if (to.gids != from.gids) {
    if (::syscall(SYS_setresgid, to.gids[0], to.gids[1], -1) != 0) return false;
    ::setfsgid(to.gids[3]);
  }
  if (to.uids != from.uids) {
    if (::prctl(PR_SET_KEEPCAPS, 1) != 0 || ::syscall(SYS_setresuid, to.uids[0], to.uids[1], -1) != 0)
      return false;
    if (!sets.apply()) return false;
    ::setfsuid(to.uids[3]);
  }
  sets.effective = to.capabilities & sets.permitted;
  return sets.apply();
}

}  // namespace

Result<ActingAs> ActingAs::assume(const Identity& identity, Capabilities capabilities) {
  Identity own = own_identity();
  Identity wanted = identity;
  wanted.uids[2] = own.uids[2];
  wanted.gids[2] = own.gids[2];
  if (capabilities == Capabilities::ours) {
    // Inspection is decided by the real and the file-system ids, each against all three of the target's.
    wanted.uids = {identity.uids[0], own.uids[1], own.uids[2], identity.uids[0]};
    wanted.gids = {identity.gids[0], own.gids[1], own.gids[2], identity.gids[0]};
    wanted.groups = own.groups;
    wanted.capabilities = CapabilitySets::current().permitted;
  }
  ActingAs scope;
  if (wanted == own) return scope;
  scope.previous_ = own;
  if (!become(own, wanted)) return fail("cannot act as user {}: {}", identity.uids[1], std::strerror(errno));
  return scope;
}

ActingAs::~ActingAs() {
  if (!previous_) return;
  const int saved = errno;
  if (!become(own_identity(), *previous_)) {
    report("cannot regain its own user id");
    std::abort();
  }
  errno = saved;
}

}  // namespace execgate
