"""A pid that is freed and taken again carries nothing over. Each test steers the pids of a namespace of its own."""
import contextlib
import ctypes
import os
import signal
import subprocess
import traceback
from pathlib import Path

import pytest

from harness import CLONE_NEWNS, USER, checked, libc, wait_for

CLONE_NEWPID, PR_SET_PDEATHSIG, PR_SET_DUMPABLE = 0x20000000, 1, 4
PTRACE_DETACH, PTRACE_SYSCALL, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 24, 0x4206, 0x4207
NOTIF_RECV, NOTIF_SEND = "0xc0502100", "0xc0182101"
POLICY = {"default": "deny", "capabilities": {"fileWrite": "allow"},
          "commands": {"allow": ["runner", "true"], "ask": ["touch asked"]}}
# Forks for each line: the child prints its pid, and runs the line at SIGUSR1. The parent prints how it ended.
FORKER = """
import ctypes, os, signal, socket, sys
libc = ctypes.CDLL(None)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
for line in sys.stdin:
    if os.fork() == 0:
        udp = socket.socket(type=socket.SOCK_DGRAM)
        print(os.getpid(), flush=True)
        signal.sigwait([signal.SIGUSR1])
        try:
            exec(line)
        finally:
            os._exit(99)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)"""
PAGE = 0x10000000
MAP_PAGE = f"libc.mmap(ctypes.c_void_p({PAGE}), 4096, 3, 0x32, -1, 0); ctypes.memset({PAGE}, 16, 1)"


def in_child(body):
    """Forks, and returns the child's pid. Its exit status is what `body` returns."""
    if child := os.fork():
        return child
    status = 1
    try:
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        status = body() or 0
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(status)


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def in_pid_namespace(body):
    """Runs `body` at once, as the first process of a new pid namespace."""
    def init():
        subprocess.run(["mount", "-t", "proc", "proc", "/proc"], check=True)
        body()

    def maker():
        checked(libc.unshare(CLONE_NEWPID | CLONE_NEWNS))
        return status_of(in_child(init))

    child = in_child(maker)
    try:
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    finally:
        os.kill(child, signal.SIGKILL)  # at a time-out, this ends the whole namespace
    assert status_of(child) == 0, "see the captured stderr"


def next_pid_is(pid):
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))


class Forker:
    def __init__(self, box):
        self.box = box
        self.run = box.start(["python3", "-c", FORKER], POLICY, stdin=subprocess.PIPE)

    def fork(self, line):
        print(line, file=self.run.stdin, flush=True)
        return self.box.host_pid(self.run.stdout.readline())

    def start(self, line):
        os.kill(pid := self.fork(line), signal.SIGUSR1)
        return pid

    def status(self):
        return int(self.run.stdout.readline())

    def kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        assert self.status() == -signal.SIGKILL


class Outsider:
    """One of the user's other processes, with a given pid."""

    def __init__(self, pid):
        (self.orders, self.order), (hearing, telling) = os.pipe(), os.pipe()
        next_pid_is(pid)
        self.pid = in_child(lambda: self.live(telling))
        assert self.pid == pid and os.read(hearing, 1)
        os.close(hearing)
        os.close(telling)

    def live(self, telling):
        os.setresgid(USER, USER, USER)
        os.setresuid(USER, USER, USER)
        libc.prctl(PR_SET_DUMPABLE, 1)
        exec(MAP_PAGE)
        before = ctypes.string_at(PAGE, 4096)
        os.write(telling, b".")
        os.read(self.orders, 1)
        assert ctypes.string_at(PAGE, 4096) == before, "its memory was written"
        os.execv("/bin/grep", ["grep", "-q", "Max file locks *unlimited", "/proc/self/limits"])

    def is_unharmed(self):
        """Whether it has its memory, can start a program, and has no tag."""
        os.write(self.order, b".")
        os.close(self.order)
        os.close(self.orders)
        return status_of(self.pid) == 0


@contextlib.contextmanager
def stepping(pid):
    """Holds a process. The function that this gives runs it to its next system call, and returns the arguments."""
    def step():
        checked(libc.ptrace(PTRACE_SYSCALL, pid, 0, 0))
        os.waitpid(pid, 0)

    def next_call():
        step()  # out of the last one
        step()
        return Path(f"/proc/{pid}/syscall").read_text().split()[1:]

    checked(libc.ptrace(PTRACE_SEIZE, pid, 0, 1))
    checked(libc.ptrace(PTRACE_INTERRUPT, pid, 0, 0))
    os.waitpid(pid, 0)
    step()
    yield next_call
    checked(libc.ptrace(PTRACE_DETACH, pid, 0, 0))


@pytest.mark.parametrize("newcomer", ["inside", "outside"])
@pytest.mark.parametrize("approved", [True, False])
def test_an_answer_does_not_reach_the_next_owner_of_the_pid(box, newcomer, approved):
    @in_pid_namespace
    def _():
        forker, approver = Forker(box), box.approver()
        asker = forker.start("os.execvp('touch', ['touch', 'asked'])")
        question = approver.question()
        with stepping(forker.run.pid):  # so that it cannot notice the death before the answer is there
            forker.kill(asker)
            approver.answer(question, approved)
            if newcomer == "outside":
                outsider = Outsider(asker)
            else:
                next_pid_is(asker)
                print("os.execvp('touch', ['touch', 'unasked'])", file=forker.run.stdin, flush=True)
                wait_for(Path(f"/proc/{asker}").exists)
        next(approver.events("approval-resolved"))
        if newcomer == "outside":
            assert outsider.is_unharmed()
        else:
            assert box.host_pid(forker.run.stdout.readline()) == asker
            os.kill(asker, signal.SIGUSR1)
            assert forker.status() == 99
            assert box.audit(target="touch unasked", pid=asker, decision="deny", by="default")
        assert not list(box.ws.iterdir())


def test_a_grant_does_not_pass_to_the_next_owner_of_the_pid(box):
    box.install("runner", "#!/bin/sh\ntouch granted\n")

    @in_pid_namespace
    def _():
        forker = Forker(box)
        granted = forker.start("os.execvp('runner', ['runner'])")
        assert forker.status() == 0
        next_pid_is(granted)
        assert forker.start("os.execvp('touch', ['touch', 'inherited'])") == granted
        assert forker.status() == 99
        assert [path.name for path in box.ws.iterdir()] == ["granted"]

        outsider = Outsider(granted)
        forker.start(f"os._exit(libc.kill({granted}, 9) + libc.ptrace({PTRACE_SEIZE}, {granted}, 0, 0) + 2)")
        assert forker.status() == 0
        assert outsider.is_unharmed()


@pytest.mark.parametrize("line", [
    pytest.param("os.execv('/usr/bin/true', ['true'])", id="allowed exec"),
    pytest.param("os.execv('/usr/bin/false', ['false'])", id="refused exec"),
    pytest.param(f"{MAP_PAGE}; libc.getsockname(udp.fileno(), {PAGE + 64}, {PAGE})", id="result in memory",
                 marks=pytest.mark.only(view="shared", reason="the private view does not hold this call")),
])
def test_a_caller_may_give_way_to_an_outsider_at_any_step_of_its_call(box, line):
    @in_pid_namespace
    def _():
        forker, harmed, steps = Forker(box), [], 0
        forker.start(line)  # later calls find the supervisor's caches filled
        forker.status()
        while True:
            caller, outsider = forker.fork(line), None
            with stepping(forker.run.pid) as next_call:
                os.kill(caller, signal.SIGUSR1)
                while (request := next_call()[1]) not in (NOTIF_RECV, NOTIF_SEND):
                    pass
                # Where the supervisor was held while busy, its other thread has received the call.
                if request == NOTIF_RECV:
                    steps += 1
                    answered = any(next_call()[1] == NOTIF_SEND for _ in range(steps))
                    # A traced process keeps its pid until its tracer has seen it die.
                    if answered or "TracerPid:\t0" not in Path(f"/proc/{caller}/status").read_text():
                        break
                    forker.kill(caller)
                    outsider = Outsider(caller)
            if outsider:
                forker.start("pass")  # its socket is served after the dead caller's call
                if not outsider.is_unharmed():
                    harmed.append(steps)
            forker.status()
        assert steps > 1 and harmed == [], f"harmed at {harmed} of {steps}"
