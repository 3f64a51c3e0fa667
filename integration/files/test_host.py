"""Other processes, terminals, and hosts whose Landlock is old, missing or broken."""
import os
import pty
import subprocess

import pytest

from files.support import SECRET, both_ways, output, policy, policy_hiding, python
from harness import USER, need


def run_where_landlock_says(box, answer, command, rules=None, flags=()):
    """strace answers execgate's question about the ABI, so that it confines as on an older kernel."""
    need("strace")
    return box.bare(["strace", "-o", "/dev/null", "-e", "trace=landlock_create_ruleset", "-e",
                     f"inject=landlock_create_ruleset:{answer}:when=1", *box.run_argv(command, rules, flags)])


def test_a_host_without_landlock_needs_no_filesystem(box):
    refused = run_where_landlock_says(box, "error=ENOSYS", "touch marker")
    assert refused.returncode == 125 and "Landlock" in refused.stderr and "--no-filesystem" in refused.stderr
    assert not (box.ws / "marker").exists()
    unconfined = run_where_landlock_says(box, "error=ENOSYS", "touch ~/marker", flags=["--no-filesystem"])
    assert "files are not confined" in unconfined.stderr and (box.home / "marker").exists()


def test_a_mount_where_grants_fail_stops_the_start(box):
    result = box.bare(["no_unnamed_files", *box.run_argv("touch marker")])
    assert result.returncode == 125 and f"the mount that holds {box.ws}" in result.stderr
    assert not (box.ws / "marker").exists()


def test_a_bind_mounted_workspace_works(box):
    source = box.write(box.outside / "source/a").parent
    subprocess.run(["mount", "--bind", source, box.ws], check=True)
    assert output(box.run("echo x > new; echo y >> new; mkdir d; mv new d/; cat d/new")) == "x\ny\n"


def test_old_landlock_lets_nothing_readable_be_truncated(box):
    notes, own = box.write(box.home / "notes", "text"), box.write("own", "text")
    script = python("""
        import ctypes, os, struct, sys
        libc = ctypes.CDLL(None)
        for path in map(os.fsencode, sys.argv[1:]):
            libc.truncate(path, 1)
            libc.open(path, os.O_RDONLY | os.O_TRUNC)
            libc.open(path, os.O_ACCMODE | os.O_TRUNC)
            libc.syscall(437, -100, path, struct.pack("QQQ", os.O_TRUNC, 0, 0), ctypes.c_long(24))""", notes, own)
    output(run_where_landlock_says(box, "retval=2", script, policy(read=[notes])))
    assert (notes.read_text(), own.read_text()) == ("text", "")


@pytest.mark.parametrize("answer, flags", [(None, []), (None, ["--no-filesystem"]), ("retval=2", []),
                                           ("error=ENOSYS", ["--no-filesystem"])])
def test_signals_stay_inside(box, answer, flags):
    neighbour = box.spawn(["sleep", "100"])
    script = python("""
        import ctypes, fcntl, os, signal, subprocess, sys
        libc, neighbour = ctypes.CDLL(None), int(sys.argv[1])
        def owner(pid):
            reading, writing = os.pipe()
            fcntl.fcntl(reading, fcntl.F_SETOWN, pid)
            fcntl.fcntl(reading, fcntl.F_SETFL, os.O_ASYNC)
            os.write(writing, b"x")
        for pid in {neighbour, os.getppid()} - {0}:  # the private view hides the supervisor
            for send in (lambda: os.kill(pid, 9), lambda: libc.tgkill(pid, pid, 9), lambda: libc.sigqueue(pid, 9, 0),
                         lambda: signal.pidfd_send_signal(os.pidfd_open(pid), 9)):
                try:
                    assert send() == -1
                except OSError:
                    pass
        for send in (lambda: os.killpg(neighbour, 9), lambda: owner(neighbour), lambda: owner(-neighbour)):
            try:
                send()
            except (PermissionError, ProcessLookupError):
                pass
        one, group, own = (subprocess.Popen(["sleep", "100"], start_new_session=new) for new in (False, True, False))
        one.kill()
        os.killpg(group.pid, 15)
        signal.signal(signal.SIGUSR1, lambda *_: print("own group"))
        os.kill(0, signal.SIGUSR1)
        print(one.wait(), group.wait(), own.wait())""", neighbour.pid)
    result = run_where_landlock_says(box, answer, script, flags=flags) if answer else box.run(script, flags=flags)
    assert output(result) == "own group\n-9 -15 -10\n" and neighbour.poll() is None


@pytest.mark.parametrize("write", [[], ["/"]])
def test_other_processes_memory_and_secrets_are_closed(box, write):
    neighbour = box.spawn(["sleep", "100"], env={"KEPT": SECRET})
    script = python("""
        import os, subprocess, sys
        def opens(path, flags):
            try:
                return os.open(path, flags) > 0
            except OSError:
                return False
        child = subprocess.Popen(["sleep", "100"]).pid
        for pid in (os.getpid(), child, int(sys.argv[1]), os.getppid() or 1):
            print(opens(f"/proc/{pid}/mem", os.O_RDWR),
                  opens(f"/proc/{pid}/task/{pid}/mem", os.O_WRONLY) and pid != os.getpid(),
                  opens(f"/proc/{pid}/environ", os.O_RDONLY), opens(f"/proc/{pid}/stat", os.O_RDONLY))""",
                    neighbour.pid)
    assert output(box.run(script, policy(write=write))).splitlines() == [
        "True False True True", "False False True True", f"False False False {box.view == 'shared'}",
        "False False False True"]


@both_ways
def test_the_users_other_terminals_cannot_be_read(box, hidden):
    master, slave = pty.openpty()
    os.fchown(slave, USER, USER)
    os.write(master, b"typed\n")
    name = os.ttyname(slave)
    script = f"head -1 {name}; head -1 <> {name}; exec 3> {name}; head -1 /dev/fd/3; head -1 <> /dev/fd/3; echo end"
    assert box.run(script, policy_hiding(box, hidden)).stdout == "end\n"
    assert os.read(slave, 99) == b"typed\n"
    if hidden or box.setting != "container":
        assert box.run(f"echo x > {name} && echo written", policy_hiding(box, hidden)).stdout == ""
    os.close(master)
    os.close(slave)


@both_ways
@pytest.mark.parametrize("terminal", [True, False])
def test_devices_work_as_without_execgate(box, hidden, terminal):
    need("script")
    box.write("devices.sh", """
        script -qec 'echo inner > /dev/stderr; stty size < /dev/tty; echo own > /dev/tty' /dev/null < /dev/null
        echo a > /dev/null; touch /dev/null; head -c 1 /dev/urandom | wc -c; echo b > /dev/tty; echo c >> /dev/stderr
        python3 -c 'import multiprocessing; print(multiprocessing.Lock().acquire())'""")

    def transcript(argv):
        if terminal:
            line = subprocess.list2cmdline(map(str, argv))
            with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as silent_keyboard:
                return output(box.bare(["script", "-qec", line, "/dev/null"], stdin=silent_keyboard.stdout)).split()
        with open(box.write(box.outside / "log"), "a") as log:
            box.bare(argv, stdout=log, stderr=log)
        return (box.outside / "log").read_text().split()

    expected = transcript(["sh", "devices.sh"])
    assert {"inner", "own", "c", "True"} <= set(expected)
    assert transcript(box.run_argv(["sh", "devices.sh"], policy_hiding(box, hidden))) == expected


@pytest.mark.only(setting=["laptop", "shared"], reason="the container refuses the call before execgate sees it")
def test_bubblewrap_fails_at_once_with_a_hint(box):
    need("bwrap")
    result = box.run(["bwrap", "--ro-bind", "/", "/", "true"])
    assert result.returncode != 0 and "execgate:" in result.stderr and "sandbox" in result.stderr
