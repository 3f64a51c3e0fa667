"""Every way to start a program is judged, and ordinary execs behave as without execgate."""
import json
import os
import platform
import socket
import subprocess

import pytest

from harness import need

NO_RM = {"default": "allow", "commands": {"deny": [{"match": "rm -rf *", "reason": "Use git clean."}]}}
LINE = 'execgate: denied: rm -rf build (rule "rm -rf *"): Use git clean.\n'
WAYS = ["fexecve", "execveat", "memfd", "proc", "thread", "undumpable", "int80"]


@pytest.fixture
def build(box):
    return box.write("build/out.o").parent


@pytest.mark.parametrize("way", WAYS)
def test_unusual_execs_are_judged(box, build, way):
    if way == "int80" and platform.machine() != "x86_64":
        pytest.skip("needs x86")
    denied = box.run(["exec_ways", way, "/usr/bin/rm", "-rf", "build"], NO_RM)
    assert build.exists()
    assert '(rule "rm -rf *")' in denied.stderr and "Operation not permitted" in denied.stderr
    allowed = box.run(["exec_ways", way, "/usr/bin/rm", "build/out.o"], NO_RM)
    assert (allowed.returncode, allowed.stderr) == (0, "")
    assert not (build / "out.o").exists()


def test_a_32_bit_program_runs_and_is_refused_like_any(box, build):
    source = b"""#include <stdio.h>
        #include <unistd.h>
        int main(int c, char** v) { execv(v[1], v + 1); perror("exec32"); return 1; }"""
    need("cc")
    if subprocess.run(["cc", "-m32", "-static", "-x", "c", "-o", box.bin / "exec32", "-"], input=source).returncode:
        pytest.skip("cannot build 32-bit programs: install gcc-multilib")
    assert box.run(["exec32", "/usr/bin/echo", "hi"], NO_RM).stdout == "hi\n"
    result = box.run(["exec32", "/usr/bin/rm", "-rf", "build"], NO_RM)
    assert '(rule "rm -rf *")' in result.stderr and "exec32: Operation not permitted" in result.stderr
    assert build.exists()


@pytest.mark.parametrize("kind", ["pipe", "file", "socket"])
def test_the_refusal_line_reaches_any_stderr_once_and_in_order(box, build, kind):
    command = ["sh", "-c", "echo before >&2; rm -rf build; echo after >&2"]
    if kind == "pipe":
        shown = box.run(command, NO_RM).stderr
    elif kind == "file":
        with open(box.outside / "stderr", "w") as file:
            box.run(command, NO_RM, stderr=file)
        shown = (box.outside / "stderr").read_text()
    else:
        ours, theirs = socket.socketpair()
        with theirs:
            box.run(command, NO_RM, stderr=theirs)
        shown = ours.makefile().read()
    assert shown == f"before\n{LINE}sh: 1: rm: Operation not permitted\nafter\n"


def test_a_refusal_is_text(box):
    result = box.run(["bash", "-c", "rm -rf $'\\e[2Jx\\nexecgate: fine'; true"], NO_RM)
    assert "\x1b" not in result.stderr and "\nexecgate: fine" not in result.stderr
    assert "rm -rf $'\\x1b[2Jx\\nexecgate: fine'" in result.stderr


def test_a_full_stderr_delays_a_refusal_but_not_the_run(box, build):
    script = """
import os, subprocess
reader, writer = os.pipe()
os.set_blocking(writer, False)
try:
    while True: os.write(writer, b"x" * 4096)
except BlockingIOError:
    os.set_blocking(writer, True)
try:
    subprocess.run(["rm", "-rf", "build"], stderr=writer)
except PermissionError:
    print("refused")"""
    assert box.run(["python3", "-c", script], NO_RM).stdout == "refused\n"
    assert build.exists()


def test_failing_execs_fail_as_without_execgate(box):
    box.write("plain", "echo from plain\n", 0o755)
    box.write("unrunnable", "#!/bin/sh\n")
    box.write("orphaned", "#!/no/such/interpreter\n", 0o755)
    box.write("crlf", "#!/bin/sh\r\necho\r\n", 0o755)
    box.write("broken", b"\x7fELF" + bytes(100), 0o755)
    box.write("looped", f"#!{box.ws}/looped\n", 0o755)
    os.mkfifo(box.ws / "fifo", 0o755)
    script = """
import os, sys
for path, argument in [*((name, "x") for name in sys.argv[1:]), ("/bin/true", "x" * 200_000), ("x" * 5000, "")]:
    try:
        os.execv(path, ["name", argument])
    except OSError as error:
        print(path[:20], error.strerror, flush=True)
os.execv("/bin/echo", ["echo", "and then one that works"])"""
    names = ["./plain", "./unrunnable", "./orphaned", "./crlf", "./broken", "./looped", "./fifo", "/usr", "./none",
             "/etc/passwd/x", ""]
    command = ["python3", "-c", script, *names]
    guarded, bare = box.run(command, NO_RM), box.bare(command)
    assert (guarded.stdout, guarded.stderr) == (bare.stdout, "")
    assert guarded.stdout.endswith("works\n")


@pytest.mark.parametrize("line", [
    "#!/bin/echo", "#! \t/bin/echo  one  two \t\n", "#!/bin/echo one  ", "#!/bin/echo \n", "#!/bin/echo ",
    "#!/bin/echo a\0b\n", "#!/bin/echo\0 a\n", "#!/bin/echo " + "x" * 300 + "\n", "#!/bin/echo" + " " * 300 + "x\n",
    "#!" + "/" * 245 + "bin/echo x", "#!" + "/" * 300 + "bin/echo\n", "#!\n", "#!inner two\n",
], ids=range(13))
def test_shebang_lines_are_read_as_the_kernel_reads_them(box, line):
    box.write("inner", "#!/bin/echo one\n", 0o755)
    box.write("script", line, 0o755)
    command = ["python3", "-c", "import os; os.execv('./script', ['name', 'last'])"]
    guarded, bare = box.run(command, NO_RM), box.bare(command)
    assert (guarded.returncode, guarded.stdout, guarded.stderr) == (bare.returncode, bare.stdout, bare.stderr)


def test_a_huge_command_line_is_read_to_its_end(box, build):
    result = box.run("words=$(seq -f 'name-%g' 80000); /bin/echo $words | wc -w; rm $words build -rf", NO_RM)
    assert result.stdout == "80000\n"
    assert build.exists() and len(result.stderr) < 2000


def test_threads_that_exec_at_once_do_not_stall_the_supervisor(box):
    script = """
import ctypes, os, threading
execl = ctypes.CDLL(None).execl
for _ in range(100):
    if os.fork() == 0:
        gate = threading.Barrier(4)
        for _ in range(4):
            threading.Thread(target=lambda: (gate.wait(), execl(b"/bin/true", b"true", None))).start()
        threading.Event().wait()
    assert os.wait()[1] == 0
print("done")"""
    assert box.run(["python3", "-c", script], NO_RM).stdout == "done\n"


def test_ldd_works(box):
    result = box.run(["ldd", "/usr/bin/rm"], NO_RM)
    assert "libc.so" in result.stdout and result.stderr == ""


def test_a_program_that_cannot_be_read_is_denied_with_the_cause(box):
    box.install("secretive", "")
    (box.bin / "secretive").write_bytes(open("/usr/bin/touch", "rb").read())
    (box.bin / "secretive").chmod(0o711)
    result = box.run("secretive marker; true", NO_RM)
    assert "cannot be read" in result.stderr
    assert not (box.ws / "marker").exists()


def test_the_audit_log_has_a_record_for_each_decision(box, build):
    run = box.start("rm -rf build; echo $$; read; /bin/echo $'\\xff'; true", NO_RM, stdin=subprocess.PIPE)
    pid = box.host_pid(run.stdout.readline())
    box.finish(run, input="\n")
    root, denied, allowed = box.audit(kind="command")
    assert root["pid"] == pid and root["by"] == "root"
    assert denied.pop("time").endswith("Z") and denied.pop("pid") != root["pid"] and denied.pop("run") == root["run"]
    assert denied == {"v": 1, "kind": "command", "target": "rm -rf build", "decision": "deny", "asked": False,
                      "by": "rule", "rule": "rm -rf *", "argv": ["rm", "-rf", "build"], "exe": "/usr/bin/rm",
                      "cwd": str(box.ws), "parent": root["pid"], "reason": "Use git clean."}
    assert allowed["decision"] == "allow" and "\\xff" in allowed["target"]


def test_the_default_audit_log_is_in_the_state_folder(box):
    assert box.execgate("run", "--", "true").returncode == 0
    [log] = (box.home / ".local/state/execgate/audit").iterdir()
    assert [json.loads(line).get("argv") for line in log.read_text().splitlines()] == [None, ["true"], None]
    assert log.stat().st_mode & 0o777 == 0o600


def test_nothing_runs_once_the_audit_disk_is_full(box):
    disk = box.root / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8k,mode=777", "none", disk], check=True)
    result = box.execgate("run", "--audit", disk / "log", "--", "bash", "-c", "for i in {1..100}; do touch $i; done")
    made = len(list(box.ws.iterdir()))
    assert 0 < made < 100
    assert (disk / "log").read_text().count("}\n") == made + 2  # with the start and the shell
    assert "cannot write the audit log: write: No space left on device" in result.stderr


def test_a_stalled_audit_reader_denies_and_does_not_hang(box):
    os.mkfifo(box.audit_path)
    box.audit_path.chmod(0o666)
    reader = os.open(box.audit_path, os.O_RDONLY | os.O_NONBLOCK)
    result = box.run("for i in {1..400}; do touch $i; done")
    os.close(reader)
    assert "its reader has stalled" in result.stderr
    assert 0 < len(list(box.ws.iterdir())) < 400


REFUSED_EXEC = """
import os, signal
def refused():
    try:
        os.execv("/bin/rm", ["rm", "-rf", "build"])
    except PermissionError:
        return "refused"
"""


@pytest.mark.parametrize("stderr", [
    "reader, writer = os.pipe(); os.close(reader); os.dup2(writer, 2)",
    "import resource; os.dup2(os.open('log', os.O_WRONLY | os.O_CREAT), 2); resource.setrlimit(1, (0, 0))"])
def test_a_refusal_line_that_cannot_be_written_raises_no_signal(box, stderr):
    defaults = "for number in signal.SIGPIPE, signal.SIGXFSZ: signal.signal(number, signal.SIG_DFL)"
    result = box.run(["python3", "-c", f"{REFUSED_EXEC}{defaults}\n{stderr}\nprint(refused())"], NO_RM)
    assert (result.returncode, result.stdout) == (0, "refused\n")


def test_a_stop_during_a_refusal_takes_effect_and_a_continue_undoes_it(box):
    script = REFUSED_EXEC + """
import time
def state(pid):
    return open(f"/proc/{pid}/stat").read().split()[2]
for undo in True, False:
    reader, writer = os.pipe()
    os.write(writer, bytes(65536))  # full, so that the refusal lasts
    if (child := os.fork()) == 0:
        os.dup2(writer, 2)
        os._exit(refused() != "refused")
    while not open(f"/proc/{child}/syscall").read().startswith(("1 0x2 ", "64 0x2 ")):
        time.sleep(0.001)
    os.kill(child, signal.SIGSTOP)
    while "ShdPnd:\\t0000000000000000" not in open(f"/proc/{child}/status").read():
        time.sleep(0.001)
    while not undo and state(child) not in "TZ":
        time.sleep(0.001)
    os.kill(child, signal.SIGCONT)
    print(os.waitpid(child, 0)[1])
"""
    assert box.run(["python3", "-c", script], NO_RM, timeout=60).stdout == "0\n0\n"


def test_a_lease_on_a_program_does_not_stall_the_supervisor(box):
    script = """
import fcntl, os, signal
signal.signal(signal.SIGIO, signal.SIG_IGN)
os.system("cp /bin/true leased")
fcntl.fcntl(os.open("leased", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
os.system("./leased; /bin/echo served")
"""
    result = box.run(["python3", "-c", script], NO_RM)
    assert result.stdout == "served\n" and "holds a lease" in result.stderr


def test_a_folder_too_deep_to_name_is_given_as_the_cause(box):
    script = "import os\nfor _ in range(21): os.mkdir('x' * 200); os.chdir('x' * 200)\nos.system('true')"
    assert "cwd is longer than 4095 bytes" in box.run(["python3", "-c", script], NO_RM).stderr


def test_the_audit_log_is_not_written_through_a_link_to_a_file(box):
    startup = box.write(box.home / ".bashrc")
    box.audit_path.symlink_to(startup)
    result = box.run(["true"])
    assert result.returncode == 125 and "symbolic link" in result.stderr
    assert startup.read_text() == ""
    box.audit_path.unlink()
    box.audit_path.symlink_to("/dev/null")
    assert box.run(["true"]).returncode == 0
    assert box.bare("execgate run --audit /dev/fd/3 -- true 3>../../outside/log; cat ../../outside/log").stdout
