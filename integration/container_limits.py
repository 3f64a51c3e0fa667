"""The capabilities and system calls that a stock Docker container leaves to its processes."""
import concurrent.futures
import ctypes
import errno
from pathlib import Path

from machine import checked, libc

CAPABILITIES = {"CHOWN": 0, "DAC_OVERRIDE": 1, "FOWNER": 3, "FSETID": 4, "KILL": 5, "SETGID": 6, "SETUID": 7,
                "SETPCAP": 8, "NET_BIND_SERVICE": 10, "NET_RAW": 13, "SYS_CHROOT": 18, "MKNOD": 27, "AUDIT_WRITE": 29,
                "SETFCAP": 31}
# Docker's default profile lists what it allows; these are the calls of note that it leaves out.
REFUSED_CALLS = """acct add_key bpf delete_module fanotify_init finit_module fsconfig fsmount fsopen fspick init_module
    io_uring_enter io_uring_register io_uring_setup kcmp keyctl mount mount_setattr move_mount open_by_handle_at
    open_tree perf_event_open pidfd_getfd pivot_root process_madvise quotactl reboot request_key setdomainname
    sethostname setns swapoff swapon syslog umount2 unshare userfaultfd""".split()
NAMESPACE_FLAGS = [0x20000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000]
# The call, its error, and a flag of its first argument that the rule depends on.
RULES = [*((call, errno.EPERM, 0) for call in REFUSED_CALLS), ("clone3", errno.ENOSYS, 0),
         *(("clone", errno.EPERM, flag) for flag in NAMESPACE_FLAGS)]
PR_CAPBSET_DROP = 24
SCMP_ACT_ALLOW, SCMP_ACT_ERRNO, SCMP_FLTATR_CTL_NNP, SCMP_CMP_MASKED_EQ = 0x7fff0000, 0x50000, 3, 7


def seccomp_profile():
    """The rules, as runc and podman take them."""
    rules = [{"names": [call], "action": "SCMP_ACT_ERRNO", "errnoRet": error,
              "args": [{"index": 0, "value": flag, "valueTwo": flag, "op": "SCMP_CMP_MASKED_EQ"}] if flag else []}
             for call, error, flag in RULES]
    return {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules,
            "architectures": ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_X32", "SCMP_ARCH_AARCH64"]}


class Comparison(ctypes.Structure):
    _fields_ = [("index", ctypes.c_uint), ("op", ctypes.c_int), ("mask", ctypes.c_uint64), ("value", ctypes.c_uint64)]


def limit_this_thread():
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(SCMP_ACT_ALLOW))
    assert seccomp.seccomp_attr_set(rules, SCMP_FLTATR_CTL_NNP, 0) == 0
    for architecture in (b"x86", b"x32"):
        assert seccomp.seccomp_arch_add(rules, seccomp.seccomp_arch_resolve_name(architecture)) == 0
    for call, error, flag in RULES:
        number = seccomp.seccomp_syscall_resolve_name(call.encode())
        assert seccomp.seccomp_rule_add_array(rules, SCMP_ACT_ERRNO | error, number, 1 if flag else 0,
                                              ctypes.byref(Comparison(0, SCMP_CMP_MASKED_EQ, flag, flag))) == 0
    assert seccomp.seccomp_load(rules) == 0
    seccomp.seccomp_release(rules)
    for capability in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
        if capability not in CAPABILITIES.values():
            checked(libc.prctl(PR_CAPBSET_DROP, ctypes.c_ulong(capability), 0, 0, 0))


def with_container_limits(start):
    """Calls `start` on a thread of its own: the limits are a thread's, and pass to the processes that it starts."""
    with concurrent.futures.ThreadPoolExecutor(1, initializer=limit_this_thread) as thread:
        return thread.submit(start).result()
