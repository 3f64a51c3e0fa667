#include <fcntl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>

#include "launcher/kernel/filter/filter_rules.hpp"

namespace execgate {
namespace {

void keep_lineage_tags(FilterRules& filter) {
  filter.fail("setrlimit", 0, {int_is(0, RLIMIT_LOCKS)});
  filter.trap(Gate::resource_limit, "prlimit64", {int_is(1, RLIMIT_LOCKS), is_nonzero(2)});
}

void keep_targets_readable(FilterRules& filter) {
  filter.fail("prctl", 0, {int_is(0, PR_SET_DUMPABLE), masked_is(1, 1, 0)});
  for (const char* name : {"setuid", "setgid", "setreuid", "setregid", "setresuid", "setresgid", "setfsuid",
                           "setfsgid", "setgroups", "setuid32", "setgid32", "setreuid32", "setregid32",
                           "setresuid32", "setresgid32", "setfsuid32", "setfsgid32", "setgroups32", "capset"})
    filter.trap(Gate::identity, name);
  filter.trap(Gate::chroot, "chroot");
  filter.trap(Gate::identity, "prctl", {int_is(0, PR_CAPBSET_DROP)});
  filter.trap(Gate::identity, "prctl", {int_is(0, PR_SET_SECUREBITS)});
}

void refuse_namespaces(FilterRules& filter) {
  for (const uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET}) {
    filter.trap(Gate::new_namespace, "clone", {has_bits(0, flag)});
    filter.trap(Gate::new_namespace, "unshare", {has_bits(0, flag)});
  }
  filter.fail("setns", EPERM);
}

void add_tracing_rules(FilterRules& filter) {
  for (const uint32_t request : {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE})
    filter.trap(Gate::trace, "ptrace", {int_is(0, request)});
  filter.trap(Gate::trace, "process_vm_writev");
}

// The engine makes namespaces and changes its ids as it likes. Its pid namespace holds nothing of the
// sandbox's.
void add_engine_rules(FilterRules& filter) {
  // What it traced could not be verified.
  for (const char* name : {"ptrace", "process_vm_writev", "open_by_handle_at"}) filter.fail(name, EPERM);
  // It could then mount the run's own cgroup, and change it.
  for (const char* name : {"clone", "unshare"}) filter.fail(name, EPERM, {has_bits(0, CLONE_NEWCGROUP)});
}

void add_signal_rules(FilterRules& filter) {
  for (const char* name : {"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"})
    filter.trap(Gate::signal, name);
  // These name their process through a descriptor or through memory, which could change after a check.
  filter.fail("pidfd_send_signal", ENOSYS);
  for (const uint32_t request : {FIOSETOWN, SIOCSPGRP}) filter.fail("ioctl", EPERM, {int_is(1, request)});
  for (const char* name : {"fcntl", "fcntl64"}) {
    filter.trap(Gate::signal, name, {int_is(1, F_SETOWN)});
    filter.fail(name, EPERM, {int_is(1, F_SETOWN_EX)});
  }
}

// A descriptor can signal a process group that holds the supervisor: a terminal does without any F_SETOWN,
// and some kernels' Landlock lets it through.
void add_unblockable_signal_rules(FilterRules& filter) {
  for (const char* name : {"fcntl", "fcntl64"}) {
    for (const uint32_t signal : {SIGKILL, SIGSTOP})
      filter.fail(name, EPERM, {int_is(1, F_SETSIG), int_is(2, signal)});
  }
}

// The user's other programs keep their priority and their IPC objects to themselves.
void add_neighbour_rules(FilterRules& filter) {
  for (const char* name : {"sched_setparam", "sched_setscheduler", "sched_setattr", "sched_setaffinity"})
    filter.trap(Gate::priority, name, {is_nonzero(0)});
  for (const auto& [name, of_process] : {std::pair("setpriority", 0U), std::pair("ioprio_set", 1U)}) {
    filter.trap(Gate::priority, name, {is_nonzero(1)});
    filter.trap(Gate::priority, name, {{0, ArgumentTest::Kind::not_equal, of_process}});
  }
  for (const char* name : {"ipc", "shmget", "shmat", "shmctl", "semget", "semop", "semtimedop",
                           "semtimedop_time64", "semctl", "msgget", "msgsnd", "msgrcv", "msgctl"})
    filter.trap(Gate::ipc_object, name);
  for (const char* name : {"mq_open", "mq_unlink"}) filter.fail(name, EACCES);
}

}  // namespace

void add_process_rules(FilterRules& filter, FilterVariant variant) {
  add_unblockable_signal_rules(filter);
  if (variant.signals) add_signal_rules(filter);
  if (variant.machine == Machine::host) add_neighbour_rules(filter);
  filter.trap(Gate::exec, "execve");
  filter.trap(Gate::exec, "execveat");
  keep_lineage_tags(filter);
  if (variant.engine) {
    add_engine_rules(filter);
  } else {
    filter.trap(Gate::resource_limit, "prlimit64", {is_nonzero(0), is_nonzero(2)});
    keep_targets_readable(filter);
    refuse_namespaces(filter);
    add_tracing_rules(filter);
  }
  const uint64_t other_rules = variant.engine ? CLONE_NEWCGROUP : 0;
  filter.trap(Gate::shared_folder, "clone", {masked_is(0, CLONE_FS | CLONE_THREAD | other_rules, CLONE_FS)});
  // Its flags lie in memory. Libraries fall back to clone.
  filter.fail("clone3", ENOSYS);
  // Memory that is filled in on demand would stall the supervisor's read.
  filter.fail("userfaultfd", EPERM);
  filter.fail("pidfd_getfd", EPERM);

  // Once the supervisor is dead, a new listener would be asked in its place.
  filter.fail("seccomp", EBUSY,
              {int_is(0, SECCOMP_SET_MODE_FILTER), has_bits(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  // What a ring does passes no filter. Libraries fall back to plain calls.
  for (const char* name : {"io_uring_setup", "io_uring_enter", "io_uring_register"})
    filter.fail(name, ENOSYS);
  // The user's kernel keyrings hold credentials. runc goes on only where the kernel seems to have none.
  for (const char* name : {"keyctl", "add_key", "request_key"})
    filter.fail(name, variant.engine ? ENOSYS : EPERM);
  // These type into a terminal.
  filter.fail("ioctl", EPERM, {int_is(1, TIOCSTI)});
  filter.fail("ioctl", EPERM, {int_is(1, TIOCLINUX)});
}

}  // namespace execgate
