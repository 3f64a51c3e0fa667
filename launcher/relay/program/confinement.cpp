#include "launcher/relay/program/confinement.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <vector>

#include "launcher/base/fd.hpp"

namespace execgate::relay {
namespace {

#ifdef __x86_64__
constexpr uint32_t own_architecture = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#endif

constexpr uint32_t allowed_calls[] = {
#ifdef SYS_epoll_wait
    SYS_epoll_wait,
#endif
    SYS_read,         SYS_write,           SYS_readv,           SYS_writev,
    SYS_close,        SYS_splice,          SYS_pipe2,           SYS_recvfrom,
    SYS_recvmsg,      SYS_sendto,          SYS_sendmsg,         SYS_connect,
    SYS_shutdown,     SYS_getsockopt,      SYS_setsockopt,      SYS_getsockname,
    SYS_getpeername,  SYS_epoll_create1,   SYS_epoll_ctl,       SYS_epoll_pwait,
    SYS_eventfd2,     SYS_timerfd_create,  SYS_timerfd_settime, SYS_brk,
    SYS_munmap,       SYS_mremap,          SYS_madvise,         SYS_futex,
    SYS_getrandom,    SYS_getpid,          SYS_gettid,          SYS_clock_gettime,
    SYS_gettimeofday, SYS_restart_syscall, SYS_rt_sigprocmask,  SYS_exit,
    SYS_exit_group};

// Allowed where the masked argument has this value. Other uses of fcntl could have the kernel signal a
// process.
struct LimitedCall {
  uint32_t number, argument, mask, value;
};
constexpr LimitedCall limited_calls[] = {
    {SYS_socket, 0, UINT32_MAX, AF_INET},     {SYS_socket, 0, UINT32_MAX, AF_INET6},
    {SYS_ioctl, 1, UINT32_MAX, FIONBIO},      {SYS_mmap, 2, PROT_EXEC, 0},
    {SYS_mprotect, 2, PROT_EXEC, 0},          {SYS_socketpair, 1, UINT32_MAX, SOCK_SEQPACKET},
    {SYS_fcntl, 1, UINT32_MAX, F_GETFL},      {SYS_fcntl, 1, UINT32_MAX, F_SETFL},
    {SYS_fcntl, 1, UINT32_MAX, F_GETFD},      {SYS_fcntl, 1, UINT32_MAX, F_SETFD},
    {SYS_fcntl, 1, UINT32_MAX, F_SETPIPE_SZ},
};

Result<> load_filter() {
  const auto load = [](size_t offset) {
    return sock_filter{BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<uint32_t>(offset)};
  };
  const auto unless_skip = [](uint32_t value, uint8_t count) {
    return sock_filter{BPF_JMP | BPF_JEQ | BPF_K, 0, count, value};
  };
  constexpr sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  constexpr sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  const sock_filter load_number = load(offsetof(seccomp_data, nr));

  std::vector program{load(offsetof(seccomp_data, arch)),
                      {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, own_architecture},
                      refuse,
                      load_number};
  for (const uint32_t number : allowed_calls) program.insert(program.end(), {unless_skip(number, 1), allow});
  for (const auto& [number, argument, mask, value] : limited_calls) {
    program.insert(program.end(), {load_number,
                                   unless_skip(number, 4),
                                   load(offsetof(seccomp_data, args) + argument * sizeof(uint64_t)),
                                   {BPF_ALU | BPF_AND | BPF_K, 0, 0, mask},
                                   unless_skip(value, 1),
                                   allow});
  }
  program.push_back(refuse);
  const sock_fprog filter{static_cast<uint16_t>(program.size()), program.data()};
  return checked(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "the relay's seccomp filter");
}

// The filter already lets no file be opened, so a kernel without Landlock, such as gVisor, lacks only the
// second wall and the limit on TCP ports.
Result<> enter_landlock() {
  const long abi = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (abi < 1) return {};
  // Newer than the system's headers.
  constexpr uint64_t bind_tcp = 1, connect_tcp = 2, sockets_and_signals = 3, dns_port = 53;
  constexpr int port_rule = 2;
  const bool has_ports = abi >= 4;
  const uint64_t handled[] = {(LANDLOCK_ACCESS_FS_MAKE_SYM << 1U) - 1, has_ports ? bind_tcp | connect_tcp : 0,
                              abi >= 6 ? sockets_and_signals : 0};
  const Fd ruleset =
      TRY(owned(::syscall(SYS_landlock_create_ruleset, handled, sizeof handled, 0), "Landlock"));
  const uint64_t dns[] = {connect_tcp, dns_port};
  if (has_ports) TRY(checked(::syscall(SYS_landlock_add_rule, ruleset.get(), port_rule, dns, 0), "Landlock"));
  return checked(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "Landlock");
}

}  // namespace

Result<> confine_self() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  TRY(checked(::syscall(SYS_capset, &header, none), "capset"));
  TRY(checked(::prctl(PR_SET_DUMPABLE, 0), "prctl"));
  TRY(checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl"));
  // A sanitizer's run time reads and writes files.
  if (is_sanitized) return {};
  TRY(enter_landlock());
  return load_filter();
}

}  // namespace execgate::relay
