"""The supervisor is out of the sandbox's reach, and so is any grant that a process lacks."""
import os
import resource
import socket
import subprocess

import pytest

from harness import need, needs_release_build, wait_for

GRANT_TO_RUNNER = {"default": "deny", "capabilities": {"fileWrite": "allow"},
                   "commands": {"allow": ["runner *", {"match": "python3 *", "children": "judge"}]}}
NO_RM = {"default": "allow", "commands": {"deny": ["rm *"]}}
PTRACE = "import ctypes, os, sys; libc = ctypes.CDLL(None, use_errno=True)\n"


def python(box, script, policy, *arguments, **options):
    return box.run(["python3", box.write("script.py", script), *arguments], policy, **options)


def test_with_the_supervisor_killed_nothing_starts_or_connects(box):
    server = socket.create_server(("127.0.0.1", 0))
    script = PTRACE + f"""
import socket, struct
if os.fork():
    os.wait()
held = socket.socket()
print("ready", flush=True)
sys.stdin.readline()
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
number = {{"x86_64": 317, "aarch64": 277}}[os.uname().machine]
print(libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))), flush=True)
for attempt in (lambda: held.connect({server.getsockname()}), lambda: os.execv("/usr/bin/touch", ["touch", "marker"])):
    try:
        attempt()
    except OSError as error:
        print(error.strerror, flush=True)"""
    run = box.start(["python3", "-c", script], {"default": "allow", "allowNetwork": ["localhost"]},
                    stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    run.kill()
    run.wait()
    if box.view == "private":
        assert run.stdout.read() == ""  # every process has ended
    else:
        assert box.finish(run, input="\n").stdout == "-1\n" + "Function not implemented\n" * 2
    assert not (box.ws / "marker").exists()
    server.setblocking(False)
    with pytest.raises(BlockingIOError):
        server.accept()


@pytest.mark.parametrize("user", [4242, 0])
def test_no_process_inside_can_trace_read_limit_or_stop_the_supervisor(box, user):
    script = PTRACE + """
import resource, signal, time
supervisor = os.getppid() or 1  # in the private view it has no id, and its init is all that could be reached
def trace():
    if libc.ptrace(0x4206, supervisor, 0, 0): raise OSError()
def stop():
    os.kill(supervisor, signal.SIGSTOP)
    time.sleep(0.2)
    # Before Linux 6.12 the call succeeds on an init, and the kernel drops the signal.
    if os.getppid() == 0 and "(stopped)" not in os.popen("cat /proc/1/status || echo '(stopped)'").read():
        raise OSError()
for attempt in [trace, lambda: open(f"/proc/{supervisor}/mem"), lambda: open(f"/proc/{supervisor}/environ").read(),
                lambda: os.readlink(f"/proc/{supervisor}/fd/0"), stop,
                lambda: os.execv(f"/proc/{supervisor}/exe", ["execgate", "--version"]),
                lambda: resource.prlimit(supervisor, resource.RLIMIT_NOFILE, (1, 1))]:
    try:
        attempt()
        print("reached")
    except OSError:
        print("refused")"""
    box.user = user
    assert python(box, script, NO_RM, timeout=30).stdout == "refused\n" * 7


@pytest.fixture
def runner(box):
    """An allowed program that says its pid, waits for a line, and starts a program that no rule allows."""
    box.install("runner", "#!/bin/sh\necho $$\nread line\ntouch \"$1\"\n")


def test_a_grant_covers_orphans_but_not_earlier_forks(box, runner):
    box.install("runner", "#!/bin/sh\n( (sleep 0.2; touch orphan; echo >done) & )\nread line <done\n")
    os.mkfifo(box.ws / "done")
    (box.ws / "done").chmod(0o666)
    script = PTRACE + """
import subprocess, time
libc.prctl(36, 1)  # orphans of the earlier fork become children of the granted process
reader, writer = os.pipe()
if os.fork() == 0:
    os.close(writer)
    os.read(reader, 1)  # returns at the parent's exec
    if os.fork() == 0:
        time.sleep(0.05)
        os.execvp("touch", ["touch", "earlier"])
    os._exit(0)
os.execvp("runner", ["runner"])"""
    python(box, script, GRANT_TO_RUNNER)
    assert (box.ws / "orphan").exists() and not (box.ws / "earlier").exists()
    assert box.audit(target="touch earlier", decision="deny")


def test_a_process_cannot_take_the_tag_or_the_memory_of_a_granted_one(box, runner):
    script = PTRACE + """
import resource, subprocess
child = subprocess.Popen(["runner", "granted"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
granted = int(child.stdout.readline())
tag = resource.prlimit(granted, 10)
resource.setrlimit(10, tag)
resource.prlimit(os.getpid(), 10, tag)
print(libc.ptrace(0x4206, granted, 0, 0), libc.process_vm_writev(granted, 0, 0, 0, 0, 0))
try:
    open(f"/proc/{granted}/mem", "r+b")
except OSError:
    print("no mem")
child.communicate(b"\\n")
os.execvp("touch", ["touch", "stolen"])"""
    assert python(box, script, GRANT_TO_RUNNER).stdout == "-1 -1\nno mem\n"
    assert (box.ws / "granted").exists() and not (box.ws / "stolen").exists()


def test_a_grant_outlives_many_other_execs(box, runner):
    policy = {**GRANT_TO_RUNNER, "commands": {"allow": ["runner *", "spawn_many *", "true"]}}
    box.run("spawn_many 3000 2 0 /bin/true | runner marker", policy)
    assert (box.ws / "marker").exists()


def test_a_traced_exec_needs_a_named_tracer_where_anything_could_be_refused(box):
    need("strace")
    command = "strace -f -o /dev/null touch marker; true"
    assert "allow the tracer by name" in box.run(command, NO_RM).stderr
    assert not (box.ws / "marker").exists()

    named = {"default": "allow", "commands": {"deny": ["rm *"], "allow": ["strace *"]}}
    box.run(command, named)
    assert box.audit(target="touch marker", decision="allow", traced=True)
    assert 'rule "rm *"' in box.run("strace -f -o /dev/null rm marker; true", named).stderr
    assert (box.ws / "marker").exists()
    assert box.run(["strace", "-o", "/dev/null", "rm", "marker"]).returncode == 0


@needs_release_build
def test_leak_sanitizer_works(box):
    need("cc")
    source = b"#include <stdlib.h>\nint main() { for (int i = 0; i < 9; ++i) malloc(7); }"
    subprocess.run(["cc", "-w", "-fsanitize=address", "-x", "c", "-o", box.bin / "leaky", "-"],
                   input=source, check=True)
    assert "detected memory leaks" in box.run(["leaky"], NO_RM).stderr


@pytest.mark.only(setting=["laptop", "shared"], reason="the container refuses the call before execgate sees it")
def test_a_second_sandbox_fails_at_once_with_a_hint(box):
    need("bwrap")
    result = box.run(["bwrap", "--ro-bind", "/", "/", "true"])
    assert result.returncode != 0 and "cannot nest" in result.stderr


@needs_release_build
def test_running_out_of_descriptors_never_allows(box):
    run = box.start("echo; read; rm -f marker; touch other; echo; read; touch later", NO_RM, stdin=subprocess.PIPE)
    box.write("marker")
    run.stdout.readline()

    def limit_supervisor(soft):
        box.bare(["prlimit", "--pid", str(run.pid), f"--nofile={soft}:"])
        run.stdin.write("\n")
        run.stdin.flush()

    limit_supervisor(5)
    run.stdout.readline()
    limit_supervisor(resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    assert box.finish(run).stderr.count("Too many open files") >= 2
    assert sorted(path.name for path in box.ws.iterdir()) == ["later", "marker"]


def test_the_supervisor_sleeps_while_the_sandbox_does(box):
    run = box.start("/bin/echo; read", NO_RM, stdin=subprocess.PIPE)
    run.stdout.readline()

    def wake_ups():
        return [line for line in open(f"/proc/{run.pid}/status") if "ctxt_switches" in line]

    def is_quiet_for_a_second():
        before = wake_ups()
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(1)
        return wake_ups() == before

    wait_for(is_quiet_for_a_second, seconds=5)
