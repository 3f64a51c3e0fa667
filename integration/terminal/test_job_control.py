"""Signals, Ctrl-C, Ctrl-Z and resizing, with and without a terminal."""
import contextlib
import fcntl
import os
import re
import signal
import termios
import time
from pathlib import Path

import pytest

from harness import need, wait_for
from terminal.console import ASK_TOUCH, noted_pid, state_of


def status_of(pid, field):
    return int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def parent_of(pid):
    return status_of(pid, "PPid")


def signals_seen(box):
    path = box.ws / "signals"
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("on_terminal", [False, True])
def test_each_signal_is_passed_on_once(box, console, send, on_terminal):
    if on_terminal:
        process = console.run(["counter"])
        console.expect("counting")
    else:
        process = box.start(["counter"])
        assert process.stdout.readline() == "counting\n"
    sent = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGWINCH]
    for count, number in enumerate(sent, 1):
        send(process.pid, number)
        wait_for(lambda: len(signals_seen(box)) >= count)
    send(process.pid, signal.SIGUSR2)
    assert process.wait(30) == 0
    assert [line.split()[0] for line in signals_seen(box)] == [number.name for number in sent]


@pytest.mark.parametrize("line", ["exec {}", "{}; true", "{} | (trap '' INT; cat)", "{} </dev/null"])
def test_ctrl_c_arrives_once(box, console, line):
    console.spawn(["bash", "-c", line.format(console.line(["counter"]))])
    console.expect("counting")
    console.type("\x03")
    console.expect_file("signals", "SIGINT\n")
    os.kill(noted_pid(box), signal.SIGUSR2)
    console.wait()
    assert signals_seen(box) == ["SIGINT"]


@pytest.mark.parametrize("line", ["{}", "bash -c '{}; true'", "{} | (trap '' INT; cat)"])
def test_ctrl_z_fg_resize_and_ctrl_c_under_a_shell(box, console, line):
    console.shell()
    console.type(line.format(console.line(["counter"])) + "\r")
    console.expect("counting")
    console.type("\x1a")
    console.expect("Stopped")
    console.until(lambda: state_of(noted_pid(box)) == "T")
    console.type("fg\r")
    console.until(lambda: state_of(noted_pid(box)) == "S")
    console.resize(30, 90)
    console.until(lambda: signals_seen(box))
    console.type("\x03")
    console.until(lambda: "SIGINT" in signals_seen(box))
    os.kill(noted_pid(box), signal.SIGUSR2)
    console.until(lambda: console.text().count("shell>") == 3)
    console.type("exit\r")
    console.wait()
    assert signals_seen(box) == ["SIGWINCH" if "|" in line else "SIGWINCH 90 30", "SIGINT"]
    assert console.modes() == console.first_modes


def test_a_full_screen_program_leaves_the_screen_to_the_shell_and_gets_it_back(box, console):
    console.shell()
    console.type(console.line(["sh", "-c", "echo $$ >pid; exec agent"]) + "\r")
    console.expect("AGENT 100x24")
    os.kill(noted_pid(box), signal.SIGSTOP)
    console.expect("Stopped")
    assert "AGENT" not in console.text() and not console.screen.has_mode(1000)
    console.type("fg\r")
    console.expect("AGENT 100x24")
    assert console.is_raw() and console.screen.has_mode(1000)


@pytest.mark.parametrize("as_init", [False, True])
def test_ctrl_z_with_no_shell_to_return_to_does_not_freeze(box, console, as_init):
    need("unshare", "setpriv")
    argv = box.run_argv(["sh", "-c", "echo started; read line; echo got $line"])
    if as_init:
        console.spawn(["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "setsid", "--ctty", "setpriv",
                       f"--reuid={box.user}", f"--regid={box.user}", "--clear-groups", *argv],
                      controlling=False, user=0, group=0)
    else:
        console.spawn(argv)
    console.expect("started")
    console.type("\x1a")
    console.expect("^Z")
    console.type("more\r")
    console.expect("got more")
    assert console.wait() == 0


def test_a_stop_signal_without_a_terminal_stops_both_and_continues_both(box, console):
    process = box.start(["counter"], start_new_session=False, process_group=0, preexec_fn=drop_terminal)
    assert process.stdout.readline() == "counting\n"
    process.send_signal(signal.SIGTSTP)
    wait_for(lambda: state_of(process.pid) == state_of(noted_pid(box)) == "T")
    process.send_signal(signal.SIGCONT)
    process.send_signal(signal.SIGUSR2)
    assert process.wait(30) == 0


def drop_terminal():
    try:
        fcntl.ioctl(os.open("/dev/tty", os.O_RDWR), termios.TIOCNOTTY)
    except OSError:
        pass  # the tests run without one


def test_a_command_that_stops_itself_does_not_stop_execgate_without_a_terminal(box):
    process = box.start("(until grep -q stopped /proc/$$/status; do sleep 0.02; done; /bin/true; kill -CONT $$) &"
                        "kill -STOP $$; echo continued", start_new_session=False, process_group=0,
                        preexec_fn=drop_terminal)
    assert box.finish(process, 30).stdout == "continued\n"


def test_a_background_job_prints_and_stops_only_to_read(box, console):
    console.shell()
    console.type("set -b; " + console.line("echo printed; read line; echo got $line") + " &\r")
    console.expect("printed")
    console.expect("Stopped")
    console.type("echo still $((1 + 1))\r")
    console.expect("still 2")
    console.type("fg\r")
    console.until(console.is_raw)
    console.type("this\r")
    console.expect("got this")


@pytest.mark.parametrize("line", ["{} &", "{} </dev/null &", "{} | cat &"])
def test_a_background_job_does_not_wake_up(box, console, line):
    console.shell()
    console.type(line.format(console.line(["counter"])) + "\r")
    console.expect("counting")
    supervisor = noted_pid(box)
    while parent_of(supervisor) != console.process.pid:
        supervisor = parent_of(supervisor)

    def is_quiet_for_a_second():
        before = status_of(supervisor, "voluntary_ctxt_switches")
        time.sleep(1)
        return status_of(supervisor, "voluntary_ctxt_switches") == before
    wait_for(is_quiet_for_a_second, seconds=10)
    os.kill(noted_pid(box), signal.SIGUSR2)


def start_in_background_and_fg(console, line):
    """The job is running, so `fg` sends it no signal."""
    console.shell()
    console.type(line + " &\r")
    console.expect("started")
    console.resize(30, 90)
    console.type("fg\r")
    console.until(lambda: os.tcgetpgrp(console.master) != console.process.pid)


@pytest.mark.parametrize("flags", [[], ["--no-prompt"]])
@pytest.mark.parametrize("line", ["{}", "{} | cat"])
def test_a_job_that_polls_its_input_gets_it_after_fg(console, line, flags):
    command = "echo started; until read -t 0; do sleep 0.02; done; read line; echo got $line $(stty size)"
    start_in_background_and_fg(console, line.format(console.line(command, flags=flags)))
    console.type("this\r")
    console.expect("got this 30 90")


def test_a_question_that_comes_after_fg_is_shown(box, console):
    command = "echo started; until [ -e go ]; do sleep 0.02; done; touch marker"
    start_in_background_and_fg(console, console.line(command, ASK_TOUCH))
    box.write("go")
    console.answer("y")
    console.until((box.ws / "marker").exists)
    assert b"waiting 30 s" not in console.raw


def test_a_closed_terminal_hangs_the_command_up_once(box, console):
    process = console.run(["counter"])
    console.expect("counting")
    console.hang_up()
    wait_for(lambda: signals_seen(box))
    process.send_signal(signal.SIGUSR2)
    assert process.wait(30) == 0
    assert signals_seen(box) == ["SIGHUP"]


@pytest.mark.parametrize("command, status", [("exit 7", 7), ("kill -TERM $$", 143), (["no-such-program"], 127)])
def test_exit_status_on_a_terminal(console, command, status):
    console.run(command)
    assert console.wait() == status


def test_leftovers_get_sigterm_and_no_hangup(box, console):
    console.run("counter & until [ -s pid ]; do sleep 0.02; done")
    console.until(lambda: signals_seen(box))
    with contextlib.suppress(ProcessLookupError):  # it has two seconds to leave
        os.kill(noted_pid(box), signal.SIGUSR2)
    assert console.wait() == 0 and signals_seen(box) == ["SIGTERM"]


def test_a_command_that_ignores_the_hangup_reads_the_end_of_its_input(box, console):
    process = console.run("trap '' HUP; echo started; cat; : >after")
    console.expect("started")
    console.hang_up()
    assert process.wait(30) == 0 and (box.ws / "after").exists()
