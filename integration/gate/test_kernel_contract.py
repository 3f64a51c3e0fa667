"""Corners of seccomp_unotify(2), ptrace(2), execve(2) and landlock(7) that the supervisor must respect."""
import os
import platform
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import wait_for

POLICY = {"default": "allow", "commands": {"ask": ["touch *"], "deny": ["rm *"]}}
BROKERED = {"default": "allow", "filesystem": {"hide": ["hidden"]}}
NUMBERS = {"x86_64": dict(clone=56, execve=59, exit=60, recvfrom=45),
           "aarch64": dict(clone=220, execve=221, exit=93, recvfrom=207)}[platform.machine()]
PRELUDE = """
import ctypes, errno, os, resource, signal, socket, struct, subprocess, sys, threading, time
libc = ctypes.CDLL(None, use_errno=True)
def execute(*argv):  # unlike os.execv, this lets other threads run
    libc.execl(argv[0].encode(), *(word.encode() for word in argv), None)
    return ctypes.get_errno()
def fail_an_exec():  # the supervisor allows it, and the kernel finds the argument too long
    assert execute("/bin/true", "x" * 200_000) == errno.E2BIG
def in_thread(body):
    threading.Thread(target=body, daemon=True).start()
def say(*words):
    print(*words, flush=True)
"""


def python(script):
    return ["python3", "-c", PRELUDE + script]


def start(box, script, policy=POLICY):
    return box.start(python(script), policy, stdin=subprocess.PIPE)


def tell(run):
    print(file=run.stdin, flush=True)


def next_line(run):
    assert select.select([run.stdout], [], [], 10)[0], "the sandbox hangs"
    return run.stdout.readline()


def assert_as_without_execgate(box, script, policy=POLICY):
    bare, guarded = box.bare(python(script)), box.run(python(script), policy, timeout=20)
    assert bare.stdout and (guarded.stdout, guarded.stderr) == (bare.stdout, "")


def wait_until_in(call, thread):
    wait_for(lambda: Path(f"/proc/{thread}/syscall").read_text().split()[0] == str(NUMBERS[call]), call)


@pytest.mark.parametrize("then", [
    pytest.param("execute('/bin/touch', 'marker')", id="waits for an answer"),
    pytest.param("libc.posix_spawn(None, b'/bin/touch', None, None, (ctypes.c_char_p * 3)(b'touch', b'marker'), None)",
                 id="waits in vfork"),
    pytest.param(f"libc.syscall({NUMBERS['exit']}, 0)", id="exits"),
])
def test_a_thread_whose_exec_failed_does_not_hold_up_its_siblings(box, then):
    run = start(box, f"""
in_thread(lambda: (input(), execute("/bin/echo", "started")))
say(os.getpid())
fail_an_exec()
{then}""")
    leader = Path(f"/proc/{box.host_pid(next_line(run))}/status")
    approver = box.approver()
    if "touch" in then:
        approver.question()
    else:
        wait_for(lambda: "State:\tZ" in leader.read_text())
    tell(run)
    assert next_line(run) == "started\n"


def test_a_failed_exec_does_not_interrupt_a_later_call(box):
    assert_as_without_execgate(box, """
poller = libc.epoll_create1(0)
fail_an_exec()
say(libc.epoll_wait(poller, ctypes.create_string_buffer(16), 1, 600))""")


def test_an_exec_that_lost_to_a_sibling_is_not_applied_to_the_new_program(box):
    """The winner takes over the id of the first thread, whose own exec was waiting for its turn."""
    script = """
def after_signal(number, *argv):
    signal.sigwait([number])
    execute(*argv)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGUSR2])
winner = threading.Thread(target=after_signal, args=(signal.SIGUSR1, "/bin/true", *["x" * 100_000] * 18))
winner.start()
say(os.getpid(), winner.native_id)
after_signal(signal.SIGUSR2, "/bin/echo", "loser")"""
    for _ in range(5):
        run = start(box, script)
        first, winner = map(box.host_pid, next_line(run).split())
        run.send_signal(signal.SIGSTOP)
        wait_for(lambda: "State:\tT" in Path(f"/proc/{run.pid}/status").read_text())
        for number, thread in ((signal.SIGUSR1, winner), (signal.SIGUSR2, first)):
            os.kill(first, number)
            wait_until_in("execve", thread)
        run.send_signal(signal.SIGCONT)
        assert (box.finish(run).stdout, run.returncode) == ("", 0)
        assert not box.audit(target="echo loser", decision="allow")


def test_an_approved_command_shares_its_folder_with_no_other_process(box):
    """An exec undoes CLONE_FILES and CLONE_VM, but not CLONE_FS."""
    box.install("tidy", "#!/bin/sh\necho\nread line <&$1\necho >marker\n")
    box.write("other/file")
    run = start(box, f"""
reader, writer = os.pipe()
os.set_inheritable(reader, True)
if libc.syscall({NUMBERS["clone"]}, 0x200 | signal.SIGCHLD, 0, 0, 0, 0) == 0:
    os.execvp("tidy", ["tidy", str(reader)])
input()
os.chdir("other")
os.write(writer, b"\\n")
os.wait()""", {"default": "allow", "commands": {"ask": ["tidy *"]}})
    approver = box.approver()
    question = approver.question()
    approver.answer(question)
    assert next_line(run) == "\n"
    box.finish(run, input="\n")
    assert [str(path.parent) for path in box.ws.rglob("marker")] == [question["cwd"]]


@pytest.mark.parametrize("script", [
    pytest.param("""
child = ["python3", "-c", sys.argv[1] + "libc.ptrace(0, 0, 0, 0); execute('/bin/echo', 'unverified')"]
os.execvp("runner", ["runner", *child])""", id="its child asks to be traced"),
    pytest.param("""
reader, writer = os.pipe()
if (child := os.fork()) == 0:
    os.close(writer)
    os.read(reader, 1)  # returns at the parent's exec
    os.read(os.open("fifo", os.O_RDONLY), 1)
    os._exit(execute("/bin/echo", "unverified"))
libc.ptrace(0x4206, child, 0, 0)
os.execvp("runner", ["runner", "sh", "-c", "exec 3>fifo; echo >&3; sleep 1"])""", id="it inherits a tracee"),
])
def test_an_allowed_program_that_never_asked_to_trace_is_no_trusted_tracer(box, script):
    box.install("runner", '#!/bin/bash\n"$@"\nexit\n')
    os.mkfifo(box.ws / "fifo")
    (box.ws / "fifo").chmod(0o666)
    block_trap = "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTRAP])\n"
    policy = {"default": "allow", "commands": {"allow": ["runner *"], "deny": ["rm *"]}}
    box.run([*python(block_trap + script), PRELUDE + block_trap], policy, timeout=20)
    records = box.audit(target="echo unverified")
    assert records and not [record for record in records if record["decision"] == "allow" and record.get("traced")]


def test_a_dead_writer_of_memory_does_not_count_as_a_tracer(box):
    assert_as_without_execgate(box, """
if (child := os.fork()) == 0:
    os._exit(libc.process_vm_writev(os.getppid(), 0, 0, 0, 0, 0))
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
execute("/bin/echo", "started")""")


def test_a_signal_that_dumps_core_ends_a_parked_process(box):
    """Unlike other fatal signals, it does not wake a killable sleep."""
    run = start(box, "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); say(os.getpid()); execute('/bin/touch', 'x')")
    approver = box.approver()
    approver.question()
    os.kill(box.host_pid(next_line(run)), signal.SIGABRT)
    assert run.wait(10) == 128 + signal.SIGABRT


def test_a_signal_that_a_parent_in_vfork_ignores_does_not_end_a_question(box):
    """The parent blocks every signal there, and the kernel queues a blocked signal even where it is ignored."""
    run = start(box, """
signal.signal(signal.SIGHUP, signal.SIG_IGN)
say(os.getpid())
subprocess.run(["/bin/touch", "marker"])""")
    approver = box.approver()
    question = approver.question()
    os.kill(box.host_pid(next_line(run)), signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(0.5)
    approver.answer(question)
    assert run.wait(30) == 0 and (box.ws / "marker").exists()


RECEIVER = """
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("127.0.0.1", 0))
def receive():
    say(os.getpid(), threading.get_native_id())
    size = ctypes.c_int(16)
    count = libc.recvfrom(udp.fileno(), bytes(8), 8, 0, ctypes.create_string_buffer(16), ctypes.byref(size))
    say(count if count >= 0 else errno.errorcode[ctypes.get_errno()])
"""


def parked_receiver(box, run):
    process, thread = map(box.host_pid, next_line(run).split())
    wait_until_in("recvfrom", thread)
    box.execgate("pending", "--control", box.control)  # by its answer, the supervisor has taken the call
    return process


def test_a_process_stops_while_one_of_its_threads_is_parked(box):
    run = start(box, RECEIVER + """
if os.fork() == 0:
    in_thread(receive)
    signal.pause()
child, status = os.waitpid(-1, os.WUNTRACED)
os.kill(child, signal.SIGKILL)
say(os.WIFSTOPPED(status))""")
    os.kill(parked_receiver(box, run), signal.SIGSTOP)
    assert next_line(run) == "True\n"


def test_sa_restart_holds_for_a_parked_call_in_a_process_with_threads(box):
    run = start(box, RECEIVER + """
reader, writer = os.pipe2(os.O_NONBLOCK)
os.set_blocking(reader, True)
signal.set_wakeup_fd(writer)
signal.signal(signal.SIGUSR1, lambda *_: None)
signal.siginterrupt(signal.SIGUSR1, False)
in_thread(lambda: (os.read(reader, 1), udp.sendto(b"abc", udp.getsockname())))
receive()""", {"default": "allow"})
    os.kill(parked_receiver(box, run), signal.SIGUSR1)
    assert next_line(run) == "3\n"


def test_a_call_that_finds_no_free_descriptor_changes_nothing(box):
    box.write("hidden")
    assert_as_without_execgate(box, """
open("kept", "w").write("text")
resource.setrlimit(resource.RLIMIT_NOFILE, (4, 4))
def attempt(call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        say(error.strerror)
attempt(socket.socketpair, socket.AF_UNIX, socket.SOCK_DGRAM)
attempt(os.dup, 0)
attempt(os.open, "kept", os.O_WRONLY | os.O_TRUNC)
attempt(os.open, "lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
say(os.stat("kept").st_size, os.path.exists("lock"))""", BROKERED)


def test_openat2_gives_no_descriptor_of_a_closed_file(box):
    """Landlock checks nothing for the access mode 3, which gives a descriptor for ioctls and leases."""
    secret = box.write(box.home / "secret")
    script = f"say(libc.syscall(437, -100, b'{secret}', struct.pack('QQQ', 3, 0, 0), ctypes.c_size_t(24)) >= 0)"
    assert box.bare(python(script)).stdout == "True\n"
    assert box.run(python(script)).stdout == "False\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x32 is an ABI of x86-64")
def test_the_filter_sees_the_whole_pointer_of_an_x32_call(box):
    """The filter runs even where the kernel lacks x32, so both calls must meet the same answer."""
    result = box.run(python("""
for address in (1 << 28, 1 << 32):
    libc.mmap(ctypes.c_void_p(address), 4096, 3, 0x32, -1, 0)
    say(libc.syscall(0x40000000 | 302, 0, 10, ctypes.c_void_p(address), None), resource.getrlimit(10)[1] > 0)"""))
    low, high = result.stdout.splitlines()
    assert low == high and low.endswith("True")


def test_setting_the_lock_limit_still_reports_the_old_one(box):
    assert_as_without_execgate(box, """
new, old = (ctypes.c_uint64 * 2)(5, 5), (ctypes.c_uint64 * 2)(7, 7)
before = resource.getrlimit(10)
say(libc.prlimit(0, 10, new, old), list(old) == [limit % 2 ** 64 for limit in before])""")
