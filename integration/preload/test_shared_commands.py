"""What every back end does alike with commands. test_hosts.py runs this file in gVisor too."""
import os
import signal
from pathlib import Path

import pytest

from harness import wait_for
from network.hosts import python
from preload.modes import refusals

WAYS = """execve execv execvp execvpe execl execlp execle fexecve clearenv vfork handler system popen posix_spawn
    posix_spawnp""".split()
NO_MARKER = {"default": "allow", "commands": {"deny": [{"match": "touch no-*", "reason": "Not that."}]}}
ASK_TOUCH = {"default": "allow", "commands": {"ask": ["touch *"]}}


def test_every_way_to_start_a_program_is_judged(box, guard, calls):
    result = guard.run(f"for way in {' '.join(WAYS)}; do {calls} $way yes-$way; echo $way $?; "
                       f"{calls} $way no-$way; echo $way $?; done", NO_MARKER)
    assert sorted(os.listdir(box.ws)) == sorted(f"yes-{way}" for way in WAYS), result.stderr
    by_shell = {"clearenv", "system", "popen"}
    assert result.stdout.splitlines() == [f"{way} {status}" for way in WAYS
                                          for status in (0, 126 if way in by_shell else 1)]
    assert [line.split(" [")[0] for line in refusals(result)] == [
        f'execgate: denied: touch no-{way} (rule "touch no-*"): Not that.' for way in WAYS]
    assert [record["argv"] for record in box.audit(decision="deny", by="rule", exe="/usr/bin/touch")] == [
        ["touch", f"no-{way}"] for way in WAYS]


def test_a_deny_holds_through_a_changed_environment(box, guard):
    result = guard.run("env -i sh -c 'touch no-1'; env -u LD_PRELOAD -u EXECGATE_SHIM sh -c 'touch no-2'; "
                       "LD_PRELOAD=libm.so.6 sh -c 'touch no-3; grep -c -m1 libm.so /proc/$$/maps'", NO_MARKER)
    assert (os.listdir(box.ws), len(refusals(result)), result.stdout) == ([], 3, "1\n")


def test_posix_spawn_keeps_its_actions_and_attributes(box, guard, calls):
    box.write("sub/report", """#!/usr/bin/python3 -S
import os, signal
print(os.getsid(0) == os.getpid(), os.path.exists("/proc/self/fd/7"), signal.getsignal(signal.SIGUSR1).name,
      signal.getsignal(signal.SIGUSR2).name, [s.name for s in signal.pthread_sigmask(signal.SIG_BLOCK, [])])""", 0o755)
    result = guard.run([calls, "options"])
    assert result.returncode == 0, result.stderr
    assert (box.ws / "sub/made").read_text() == "True False SIG_DFL SIG_IGN ['SIGUSR1']\n"
    assert box.audit()[-1]["cwd"] == str(box.ws / "sub")


def test_what_the_command_leaves_running_is_ended(box, guard):
    run = guard.start("(setsid sh -c 'echo $$; exec sleep 600' &); read line", stdin=-1)
    stat = Path(f"/proc/{guard.host_pid(run.stdout.readline())}/stat")
    box.finish(run, input="\n")
    assert not stat.exists() or stat.read_text().split()[2] == "Z"


def test_an_orphan_is_still_served(box, guard):
    result = guard.run("mkfifo go done; ( (read < go; touch yes; touch no-1; echo > done) &); echo > go; read < done",
                       NO_MARKER)
    assert (sorted(os.listdir(box.ws)), len(refusals(result))) == (["done", "go", "yes"], 1), result.stderr


def test_exit_statuses(box, guard):
    statuses = [guard.run(command, NO_MARKER).returncode for command in ("exit 7", ["touch", "no-1"], ["missing"])]
    assert (statuses, os.listdir(box.ws)) == ([7, 126, 127], [])


def test_scripts_and_long_command_lines(box, guard):
    box.write("plain", "echo plain $1\n", 0o755)
    result = guard.run("env ./plain word; /bin/echo {1..60000} | wc -w; touch no-1 {1..60000}; "
                       "/bin/echo {1..1200000}{,}; echo $?", NO_MARKER)
    assert (result.stdout, os.listdir(box.ws)) == ("plain word\n60000\n126\n", ["plain"])
    assert "Argument list too long" in result.stderr


def test_a_grant_covers_descendants_alone(box, guard):
    box.install("build", "#!/bin/sh\nenv -i touch covered\n")
    policy = {"default": "deny", "capabilities": {"fileWrite": "allow"}, "commands": {"allow": ["build"]}}
    guard.run("build; touch after; LD_PRELOAD=libm.so.6 build", policy)
    assert os.listdir(box.ws) == ["covered"]
    assert [(record["argv"][0], record["by"]) for record in box.audit()] == [
        ("bash", "root"), ("build", "rule"), ("env", "grant"), ("touch", "grant"), ("touch", "default"),
        ("build", "default")]


@pytest.mark.parametrize("approved", [True, False])
def test_a_question_holds_the_command(box, guard, approved):
    run = guard.start("sh -c 'touch marker'", ASK_TOUCH)
    approver = box.approver()
    question = approver.question()
    assert (question["approvalId"], question["cwd"]) == ("execgate:command:touch marker", str(box.ws))
    assert not (box.ws / "marker").exists()
    approver.answer(question, approved)
    result = box.finish(run)
    assert ((box.ws / "marker").exists(), len(refusals(result))) == (approved, 0 if approved else 1)
    assert [record["by"] for record in box.audit(asked=True)] == ["approver"]


def test_a_question_outlasts_a_handled_signal_and_ends_with_its_process(box, guard):
    waiter = box.write("waiter.py", "import os, signal\nsignal.signal(signal.SIGUSR1, print)\n"
                       "open('pid', 'w').write(str(os.getpid()))\nos.execvp('touch', ['touch', 'marker'])")
    run = guard.start(f"python3 {waiter}; echo $? > status; read line", ASK_TOUCH, stdin=-1)
    approver = box.approver()
    approver.question()
    for number in (signal.SIGUSR1, signal.SIGTERM):
        os.kill(guard.host_pid((box.ws / "pid").read_text()), number)
    assert not next(approver.events("approval-resolved"))["approved"]
    assert wait_for(lambda: (box.ws / "status").exists() and (box.ws / "status").read_text()) == "143\n"
    box.finish(run, input="\n")
    assert not (box.ws / "marker").exists()


def test_a_handled_interrupt_ends_the_wait_for_an_answer(box, guard):
    run = guard.start(python("import os; open('pid', 'w').write(str(os.getpid())); os.execvp('touch', ['touch', 'x'])"),
                      ASK_TOUCH)
    approver = box.approver()
    approver.question()
    os.kill(guard.host_pid((box.ws / "pid").read_text()), signal.SIGINT)
    assert "KeyboardInterrupt" in box.finish(run, 30).stderr and os.listdir(box.ws) == ["pid"]


def test_a_process_that_hides_itself_is_still_judged(box, guard):
    guard.run(python("import ctypes, os; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.system('touch yes; touch no-1')"),
              NO_MARKER)
    assert os.listdir(box.ws) == ["yes"]


def test_secrets_stay_outside(guard):
    result = guard.run("echo ${DEPLOY_TOKEN-removed}", env={"DEPLOY_TOKEN": "made-up"})
    assert result.stdout == "removed\n"
