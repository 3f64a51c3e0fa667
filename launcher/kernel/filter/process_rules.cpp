#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include <cerrno>

#include "launcher/kernel/filter/filter_rules.hpp"
#include "launcher/kernel/filter/identity_calls.hpp"

namespace execgate {
namespace {

void keep_lineage_tags(FilterRules& filter) {
  filter.fail("setrlimit", 0, {int_is(0, RLIMIT_LOCKS)});
  filter.trap("prlimit64", {int_is(1, RLIMIT_LOCKS), is_nonzero(2)});
  filter.trap("prlimit64", {is_nonzero(0), is_nonzero(2)});
}

void keep_targets_readable(FilterRules& filter) {
  filter.fail("prctl", 0, {int_is(0, PR_SET_DUMPABLE), masked_is(1, 1, 0)});
  for (const char* name : identity_calls) filter.trap(name);
  filter.trap("chroot");
  filter.trap("prctl", {int_is(0, PR_CAPBSET_DROP)});
  filter.trap("prctl", {int_is(0, PR_SET_SECUREBITS)});
  // Memory that is filled in on demand would stall the supervisor's read.
  filter.fail("userfaultfd", EPERM);
}

void refuse_namespaces(FilterRules& filter) {
  for (const uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET}) {
    filter.trap("clone", {has_bits(0, flag)});
    filter.trap("unshare", {has_bits(0, flag)});
  }
  filter.fail("setns", EPERM);
  // Its flags lie in memory. Libraries fall back to clone.
  filter.fail("clone3", ENOSYS);
}

}  // namespace

void add_process_rules(FilterRules& filter) {
  filter.trap("execve");
  filter.trap("execveat");
  keep_lineage_tags(filter);
  keep_targets_readable(filter);
  refuse_namespaces(filter);

  filter.trap("clone", {masked_is(0, CLONE_FS | CLONE_THREAD, CLONE_FS)});
  for (const uint32_t request : {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE})
    filter.trap("ptrace", {int_is(0, request)});
  filter.trap("process_vm_writev");
  filter.fail("pidfd_getfd", EPERM);

  // Once the supervisor is dead, a new listener would be asked in its place.
  filter.fail("seccomp", EBUSY,
              {int_is(0, SECCOMP_SET_MODE_FILTER), has_bits(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  // What a ring does passes no filter. Libraries fall back to plain calls.
  for (const char* name : {"io_uring_setup", "io_uring_enter", "io_uring_register"})
    filter.fail(name, ENOSYS);
  // The user's kernel keyrings hold credentials.
  for (const char* name : {"keyctl", "add_key", "request_key"}) filter.fail(name, EPERM);
  // These type into a terminal.
  filter.fail("ioctl", EPERM, {int_is(1, TIOCSTI)});
  filter.fail("ioctl", EPERM, {int_is(1, TIOCLINUX)});
}

}  // namespace execgate
