"""The pty between the sandbox and the real terminal."""
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import need, wait_for
from terminal.console import ASK_TOUCH, noted_pid


@pytest.mark.parametrize("controlling", [True, False])
@pytest.mark.parametrize("flags", [[], ["--no-prompt"]])
def test_the_command_has_a_terminal_of_its_own(box, console, flags, controlling):
    console.run("tty; stty size; read line; echo got $line >/dev/tty", flags=flags, controlling=controlling)
    console.expect("24 100")
    console.type("hello\r")
    assert console.wait() == 0
    name, *rest = console.text().splitlines()
    assert name.startswith("/dev/pts/") and (box.view == "private" or name != os.ttyname(console.slave))
    assert rest == ["24 100", "hello", "got hello"]
    assert console.modes() == console.first_modes


def test_a_terminal_of_another_user_works_as_after_su(console):
    os.fchown(console.slave, 0, -1)
    console.run("echo started; read line; echo got $line", controlling=False)
    console.expect("started")
    console.type("hello\r")
    assert console.wait() == 0 and "got hello" in console.text()
    assert os.get_blocking(console.slave)


def test_streams_that_are_no_terminal_pass_straight_through(box, console):
    source = box.write("in", b"a\r\n\x03\x00b\n")
    with open(source) as stdin:
        process = console.run("readlink /proc/self/fd/0 >&2; cat", stdin=stdin, stdout=subprocess.PIPE, text=False,
                              errors=None)
    assert console.wait() == 0
    assert process.stdout.read() == source.read_bytes()
    assert console.raw == f"{source}\r\n".encode()


def test_all_output_arrives_unchanged(console):
    console.stream = None
    console.run(["seq", "200000"])
    assert console.wait() == 0
    assert console.raw == b"".join(b"%d\r\n" % number for number in range(1, 200001))


def test_a_large_paste_arrives_whole(box, console):
    console.run("stty raw -echo; echo ready; head -c 1000000 >got")
    console.expect("ready")
    pasted = bytes(range(250)) * 4000
    with open(console.master, "wb", closefd=False) as keyboard:
        keyboard.write(pasted)
    assert console.wait() == 0
    assert (box.ws / "got").read_bytes() == pasted


def test_input_typed_before_the_start_is_echoed_once_and_keeps_its_end(box, console):
    console.type("early\r\x04")
    console.expect("early")
    console.run("cat >got")
    assert console.wait() == 0
    assert (box.ws / "got").read_text() == "early\n" and console.text() == "early"


def test_an_end_of_input_that_comes_during_the_start_stays_one(box):
    need("script")
    for _ in range(10):
        assert box.bare(["script", "-qec", "execgate run -- wc -c", "/dev/null"], timeout=30).stdout == "0\n"


def test_a_stalled_terminal_holds_up_neither_decisions_nor_the_end(box, console):
    process = console.run("yes & echo $! >pid; until [ -e go ]; do sleep 0.02; done; /bin/true && : >ran; wait")
    writer = noted_pid(box)
    written = []

    def has_stalled():
        written.append(Path(f"/proc/{writer}/io").read_text())
        return written[-5:] == written[-1:] * 5
    wait_for(lambda: select.select([console.master], [], [], 0)[0] and has_stalled())
    box.write("go")
    wait_for((box.ws / "ran").exists)
    process.terminate()
    assert process.wait(30) == 143
    assert console.modes() == console.first_modes


def test_a_pager_keeps_its_keys(console):
    need("less")
    console.shell()
    console.type(console.line("seq 1000; sleep 60") + " | less\r")
    console.expect("23\n:")
    console.type(" ")
    console.expect("46\n:")


@pytest.mark.parametrize("reader", ["read line", "until read -t 0; do sleep 0.02; done; read line"])
def test_a_command_in_a_pipeline_can_read_the_terminal(console, reader):
    console.spawn(["bash", "-c", console.line(f"echo started; {reader}; echo got $line") + " | cat"])
    console.expect("started")
    console.type("hello\r")
    assert console.wait() == 0
    lines = console.text().split("\n")  # the echo races with cat, and with the change of modes
    assert [line for line in lines if line != "hello"] == ["started", "got hello"] and len(lines) <= 3


@pytest.mark.parametrize("line, wrapper", [("echo $({})", []), ("{} | cat", ["timeout", "60"])])
def test_the_terminal_can_be_read_where_its_stop_signals_are_ignored(console, line, wrapper):
    console.shell()
    console.type(line.format(console.line([*wrapper, "sh", "-c", "read line; echo got $line"])) + "\r")
    console.until(console.is_raw)
    console.type("hello\r")
    console.expect("got hello\n")  # the echo may come before or after this
    console.until(lambda: console.text().endswith("\nshell>"))


def test_a_password_read_in_a_pipeline_is_not_echoed(console):
    line = console.line("read -s -p Password: word </dev/tty; echo ${#word} letters")
    console.spawn(["bash", "-c", f"true | {line} | cat"])
    console.expect("Password:")
    console.until(console.is_raw)
    console.type("sesame\r")
    assert console.wait() == 0
    assert console.text() == "Password:6 letters"


def test_runs_side_by_side_leave_the_terminal_as_it_was(box, console):
    runs = " ".join(f"{box.binary} run -- sh -c 'sleep 0.{n}; echo run {n}' <&0 &" for n in (1, 2, 3))
    console.spawn(["bash", "-c", f"{runs} wait"])
    assert console.wait() == 0
    assert sorted(line.strip() for line in console.text().splitlines()) == ["run 1", "run 2", "run 3"]
    assert console.modes() == console.first_modes


def test_runs_that_cannot_reopen_the_terminal_leave_it_blocking(box, console):
    os.fchown(console.slave, 0, -1)
    runs = []
    for name in ("first", "second"):
        script = f"echo {name}; until [ -e {name} ]; do sleep 0.02; done"
        runs.append(console.spawn([box.binary, "run", "--", "sh", "-c", script], controlling=False))
        console.expect(name)
    for name, run in zip(("first", "second"), runs):
        box.write(name)
        assert run.wait(30) == 0
    assert os.get_blocking(console.slave) and console.modes() == console.first_modes


def test_reports_are_whole_lines_on_a_raw_terminal(console):
    console.run("stty raw; printf partial; touch marker 2>/dev/null; printf after", ASK_TOUCH,
                ["--no-prompt", "--ask-timeout", "1"])
    console.wait()
    lines = console.text().splitlines()
    assert lines[0] == "partial" and lines[1].startswith("execgate: ") and lines[-1] == "after"
    assert b"\n" not in console.raw.replace(b"\r\n", b"")


@pytest.mark.parametrize("backend", ["seccomp", "preload"])
def test_a_refusal_does_not_spoil_a_full_screen_program(console, backend):
    console.run("(until [ -e keys ]; do sleep 0.02; done; exec env rm x) & exec agent",
                {"commands": {"deny": ["rm *"]}, "default": "allow"}, ["--backend", backend])
    console.expect("AGENT")
    console.type("a")
    console.until(lambda: console.text().startswith("execgate: denied: rm x"))
    console.until(lambda: console.text() == "AGENT 100x24\n\nBOTTOM")
    console.type(".")
    assert console.wait() == 0 and "execgate: denied: rm x" in console.text()


@pytest.mark.parametrize("ending", ["exits", "is killed", "execgate is told to end"])
def test_the_terminal_is_restored(box, console, ending):
    process = console.run("echo before; echo $$ >pid; exec agent")
    console.expect("AGENT")
    if ending == "exits":
        console.type(".")
    elif ending == "is killed":
        os.kill(noted_pid(box), signal.SIGKILL)
    else:
        process.terminate()
    console.wait()
    assert console.text() == "before" and console.modes() == console.first_modes
    assert not (console.screen.cursor.hidden or console.screen.has_mode(1000) or console.screen.has_mode(2004))
    assert box.bare(["stty", "-F", os.ttyname(console.slave)]).returncode == 0


def test_the_terminal_is_usable_after_execgate_is_killed(box, console):
    process = console.run(["agent"], controlling=False)
    console.expect("AGENT")
    process.kill()
    console.until(lambda: console.modes() == console.first_modes)
    wait_for(lambda: box.bare(["stty", "-F", os.ttyname(console.slave)]).returncode == 0)


def test_the_sandbox_cannot_reach_the_real_terminal(box, console):
    box.install("reach", f"""#!/usr/bin/python3
import fcntl, os, termios
def attempt(name, action):
    try:
        action()
        print(name, "worked")
    except OSError:
        print(name, "failed")
def open_real(path):  # in the private view, its name may be that of the sandbox's own
    opened = os.open(path, os.O_RDWR)
    if os.fstat(opened).st_dev != {os.fstat(console.slave).st_dev}:
        os.close(opened)
        raise OSError
attempt("open", lambda: open_real("{os.ttyname(console.slave)}"))
attempt("leader", lambda: os.open(f"/proc/{{os.getppid()}}/fd/2", os.O_RDWR))
attempt("type", lambda: fcntl.ioctl(0, termios.TIOCSTI, b"x"))
print(sorted(fd for fd in range(1024) if os.isatty(fd)))
""")
    console.run(["reach"], pass_fds=[console.slave])
    assert console.wait() == 0
    assert console.text().splitlines() == ["open failed", "leader failed", "type failed", "[0, 1, 2]"]
