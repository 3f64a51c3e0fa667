"""A call that the supervisor serves leaves the caller's registers, memory and descriptors as the kernel would."""
import os
import subprocess

import pytest

from gate.test_kernel_contract import BROKERED, NUMBERS, POLICY, assert_as_without_execgate, python
from harness import USER, need

ALLOW = {"default": "allow"}


def test_the_child_of_a_clone_with_clone_fs_keeps_its_registers(box):
    """musl keeps the child's function in the register of the sixth argument."""
    need("musl-gcc")
    subprocess.run(["musl-gcc", "-static", "-x", "c", "-o", box.bin / "cloner", "-"], text=True, check=True, input="""
        #define _GNU_SOURCE
        #include <sched.h>
        #include <signal.h>
        #include <sys/wait.h>
        static char stack[65536];
        static int child(void* unused) { return 7; }
        int main(void) {
          int status = 0;
          clone(child, stack + sizeof stack, CLONE_FS | SIGCHLD, 0);
          wait(&status);
          return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }""")
    assert box.run(["cloner"], POLICY).returncode == box.bare(["cloner"]).returncode == 7


def test_a_traced_program_can_clone_with_clone_fs(box):
    need("strace")
    command = ["strace", "-o", "/dev/null", *python(f"""
if (child := libc.syscall({NUMBERS["clone"]}, 0x200 | signal.SIGCHLD, 0, 0, 0, 0)) == 0:
    os._exit(0)
say("cloned" if child > 0 else errno.errorcode[ctypes.get_errno()])""")]
    assert box.run(command, ALLOW).stdout == box.bare(command).stdout == "cloned\n"


@pytest.mark.parametrize("protection", ["PROT_READ", "PROT_NONE"])
@pytest.mark.parametrize("call", [
    pytest.param("recvfrom(udp.fileno(), page, 8, 0, ctypes.create_string_buffer(16), size)", id="recvfrom"),
    pytest.param("getsockname(udp.fileno(), page, size)", id="getsockname"),
    pytest.param("socketpair(socket.AF_UNIX, socket.SOCK_DGRAM, 0, page)", id="socketpair"),
])
def test_a_result_is_not_written_to_protected_memory(box, call, protection):
    assert_as_without_execgate(box, f"""
PROT_NONE, PROT_READ = 0, 1
libc.mmap.restype = ctypes.c_void_p
page, size = ctypes.c_void_p(libc.mmap(None, 4096, {protection}, 0x22, -1, 0)), ctypes.byref(ctypes.c_int(16))
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("127.0.0.1", 0))
udp.sendto(b"abc", udp.getsockname())
say(libc.{call}, ctypes.get_errno())
libc.mprotect(page, 4096, PROT_READ)
say(any(ctypes.string_at(page, 16)))""", ALLOW)


def test_a_process_whose_exec_failed_can_be_traced(box):
    assert_as_without_execgate(box, """
reader, writer = os.pipe()
if (child := os.fork()) == 0:
    fail_an_exec()
    os.write(writer, b"x")
    signal.pause()
os.read(reader, 1)
deadline = time.monotonic() + 5
while (result := libc.ptrace(0x4206, child, 0, 0)) != 0 and time.monotonic() < deadline:
    time.sleep(0.05)
os.kill(child, signal.SIGKILL)
say(result)""", ALLOW)


@pytest.mark.only(view="shared", reason="in a pid namespace, a process cannot see that it is traced from outside")
def test_an_ignored_signal_interrupts_nothing_long_after_a_failed_exec(box):
    """The kernel wakes a traced thread even for a signal that it ignores."""
    assert_as_without_execgate(box, """
poller = libc.epoll_create1(0)
fail_an_exec()
deadline = time.monotonic() + 5
while "TracerPid:\\t0" not in open("/proc/self/status").read() and time.monotonic() < deadline:
    time.sleep(1)
if os.fork() == 0:
    time.sleep(0.2)
    os._exit(0)
say(libc.epoll_wait(poller, ctypes.create_string_buffer(16), 1, 600))""", ALLOW)


def test_truncating_a_file_of_a_lower_layer_does_not_copy_it(box):
    """overlayfs leaves the data behind only where the open itself has O_TRUNC."""
    lower, room = box.root / "lower", box.root / "room"
    box.write(lower / "hidden")
    box.write(lower / "big", bytes(4 << 20))
    room.mkdir()
    subprocess.run(f"""mount -t tmpfs -o size=1m none {room} && cd {room} && mkdir upper work && chown {USER} upper &&
        mount -t overlay -o lowerdir={lower},upperdir=upper,workdir=work none {box.ws}""", shell=True, check=True)
    assert box.run("echo new >big", BROKERED).stderr == ""
    assert (box.ws / "big").read_text() == "new\n"


def test_an_open_that_cannot_truncate_leaves_no_descriptor(box):
    assert_as_without_execgate(box, """
import fcntl
sealed = os.memfd_create("sealed", os.MFD_ALLOW_SEALING)
os.write(sealed, b"text")
fcntl.fcntl(sealed, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
say(libc.open(f"/proc/self/fd/{sealed}".encode(), os.O_RDWR | os.O_TRUNC), ctypes.get_errno(), os.dup(0))""", ALLOW)


def as_root_then_user(box, script, without="sys_resource"):
    box.user = 0
    for folder in (box.ws, box.home, box.outside):
        os.chown(folder, 0, 0)
    command = python(f"os.setgid({USER}); os.setuid({USER})\n{script}")
    result = box.bare(["setpriv", f"--bounding-set=-{without}", *box.run_argv(command)])
    return result.stdout, result.stderr


def test_the_old_lock_limit_is_reported_after_a_change_of_user(box):
    assert as_root_then_user(box, """
new, old = (ctypes.c_uint64 * 2)(5, 5), (ctypes.c_uint64 * 2)(7, 7)
before = resource.getrlimit(10)
say(libc.prlimit(0, 10, new, old), tuple(old) == before)""") == ("0 True\n", "")


def test_results_reach_a_changed_user_where_root_cannot_override_modes(box):
    """/proc/PID/mem is then root's, with mode 600."""
    script = "say(len(socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)))"
    assert as_root_then_user(box, script, without="dac_override") == ("2\n", "")
