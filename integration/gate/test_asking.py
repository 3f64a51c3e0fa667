"""Questions through the control socket."""
import json
import os
import signal
import socket
import subprocess
import time
import uuid

import pytest

from harness import wait_for

ASK_TOUCH = {"default": "allow", "commands": {"ask": ["touch *"]}}
ID = "execgate:command:touch marker"


def pending(box, *flags, **options):
    return json.loads(box.execgate("pending", "--json", *flags, **options).stdout or "[]")


def test_a_command_stays_parked_until_it_is_approved(box):
    run = box.start("touch marker; echo $?", ASK_TOUCH)
    approver = box.approver()
    question = approver.question()
    assert {"approvalId": ID, "title": "Run touch marker?", "kind": "command", "target": "touch marker",
            "argv": ["touch", "marker"], "cwd": str(box.ws), "rule": "touch *",
            "chain": ["bash"]}.items() <= question.items()
    assert not (box.ws / "marker").exists()
    approver.answer(question)
    assert next(approver.events("approval-resolved"))["approved"]
    assert box.finish(run).stdout == "0\n"
    assert (box.ws / "marker").exists()
    assert box.audit(target="touch marker", decision="allow", asked=True, by="approver")


def test_scripts_find_the_run_and_answer(box):
    run = box.spawn([box.binary, "run", "--policy", box.policy_file(ASK_TOUCH), "--",
                     "sh", "-c", "touch marker; touch other"])
    assert wait_for(lambda: pending(box))[0]["approvalId"] == ID
    assert ID in box.execgate("pending").stdout
    assert box.execgate("approve", "execgate:command:touch wrong").returncode == 1
    assert box.execgate("reject", ID, "--reason", "Not on a Friday.").returncode == 0
    wait_for(lambda: pending(box))
    assert box.execgate("approve", "execgate:command:touch other").returncode == 0
    result = box.finish(run)
    assert [path.name for path in box.ws.iterdir()] == ["other"]
    assert result.stderr.count("denied: touch marker") == 1 and "Not on a Friday." in result.stderr
    assert f"execgate approve '{ID}'" in result.stderr
    assert pending(box) == []


@pytest.mark.parametrize("scope, questions", [("once", [3, 3]), ("run", [1, 1]), ("always", [1, 0])])
def test_scopes(box, scope, questions):
    for expected in questions:
        run = box.start("read; touch marker; touch marker; touch marker; true", ASK_TOUCH, stdin=subprocess.PIPE)
        approver = box.approver()
        run.stdin.close()
        asked = [approver.answer(question, scope=scope) for question in approver.events("approval-requested")]
        assert run.wait() == 0
        assert len(asked) == expected
    assert len(box.audit(target="touch marker", decision="allow")) == 6


def test_identical_questions_share_an_answer_and_others_do_not(box):
    box.write("sub/file")
    run = box.start("for i in 1 2 3; do touch marker & done; sleep 1; (cd sub; touch marker) & sleep 1; echo; wait",
                    ASK_TOUCH)
    approver = box.approver()
    run.stdout.readline()
    first = approver.question()
    approver.answer(first)
    second = approver.question()
    assert (first["cwd"], second["cwd"]) == (str(box.ws), str(box.ws / "sub"))
    approver.answer(second, False)
    box.finish(run)
    assert len(box.audit(target="touch marker", decision="allow")) == 3
    assert not (box.ws / "sub/marker").exists()


def test_a_thousand_execs_finish_while_one_is_parked(box):
    run = box.start("touch marker & read; spawn_many 1000 4 0 /bin/true && echo finished; wait", ASK_TOUCH,
                    stdin=subprocess.PIPE)
    approver = box.approver()
    question = approver.question()
    run.stdin.write("\n")
    run.stdin.flush()
    run.stdout.readline()
    assert run.stdout.readline() == "finished\n"
    assert not (box.ws / "marker").exists()
    approver.answer(question)
    box.finish(run)
    assert (box.ws / "marker").exists()


def test_a_crowd_of_questions_stays_answerable_and_has_a_limit(box):
    run = box.start(["sh", "-c", "for i in $(seq 2001); do /usr/bin/touch $i & done; wait"], ASK_TOUCH)
    approver = box.approver()
    questions = [approver.question() for _ in range(2000)]
    wait_for(lambda: "2000 actions are already waiting" in box.audit_path.read_text())
    for question in questions:
        approver.answer(question)
    box.finish(run)
    assert len(list(box.ws.iterdir())) == 2000


@pytest.mark.parametrize("attached", [False, True])
def test_a_time_out_denies(box, attached):
    run = box.start("touch marker; true", ASK_TOUCH, ["--ask-timeout", "1"])
    if attached:
        assert next(box.approver().events("approval-resolved"))["by"] == "timeout"
    assert "nobody answered" in box.finish(run).stderr
    assert box.audit(target="touch marker", decision="deny", by="timeout", asked=True)
    assert not (box.ws / "marker").exists()


@pytest.mark.slow
def test_only_an_unattended_question_is_denied_after_30_seconds(box):
    attended = box.start("touch attended", ASK_TOUCH)
    approver = box.approver()
    question = approver.question()
    start = time.monotonic()
    assert box.execgate("run", "--policy", box.policy_file(ASK_TOUCH), "--", "touch", "marker").returncode == 126
    assert time.monotonic() - start >= 30
    approver.answer(question)
    assert attended.wait() == 0


def test_signals_neither_repeat_nor_answer_a_question_and_death_withdraws_it(box):
    script = """
import os, signal
signal.signal(signal.SIGUSR1, lambda *_: None)
print(os.getpid(), flush=True)
os.execv("/usr/bin/touch", ["touch", "marker"])"""
    run = box.start(["bash", "-c", 'python3 -c "$0"; read', script], ASK_TOUCH, stdin=subprocess.PIPE)
    approver = box.approver()
    process = box.host_pid(run.stdout.readline())
    approver.question()
    for _ in range(20):
        os.kill(process, signal.SIGUSR1)
        time.sleep(0.01)
    assert len(pending(box, "--control", box.control)) == 1
    os.kill(process, signal.SIGKILL)
    event = json.loads(approver.lines.readline())
    assert (event["name"], event["value"]["by"]) == ("approval-resolved", "withdrawn")
    box.finish(run)
    assert not (box.ws / "marker").exists()


def test_ctrl_c_ends_a_parked_exec_that_has_a_handler(box):
    run = box.start(["python3", "-c", "import os; os.execv('/usr/bin/touch', ['touch', 'marker'])"], ASK_TOUCH)
    approver = box.approver()
    approver.question()
    run.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in box.finish(run).stderr
    assert not (box.ws / "marker").exists()


def test_term_ends_a_shell_that_waits_in_vfork_for_a_parked_command(box):
    run = box.start(["sh", "-c", "touch marker; true"], ASK_TOUCH)
    approver = box.approver()
    approver.question()
    run.terminate()
    assert run.wait(20) == 128 + signal.SIGTERM
    assert not (box.ws / "marker").exists()


def test_garbage_approves_nothing_and_a_deaf_client_stalls_nothing(box):
    run = box.start("touch marker; spawn_many 1500 2 0 /bin/true", ASK_TOUCH)
    deaf, approver = box.approver(), box.approver()
    deaf.socket.sendall(b'{"decisions":true}\n')
    question = approver.question()
    answer = {"approvalId": ID, "approved": True}
    garbage = [b"\xff\x00", b"[" * 100_000, b"null", *(json.dumps({**answer, **wrong}).encode() for wrong in (
        {"approved": "yes"}, {"approved": 1}, {"scope": "forever"}, {"approvalId": "other"}))]
    for line in garbage:
        approver.socket.sendall(line + b"\n")
        assert next(approver.events("acknowledged"))["error"]
    approver.answer(question, False)
    assert box.finish(run).returncode == 0
    assert not (box.ws / "marker").exists()


def test_a_client_may_answer_and_hang_up_at_once(box):
    run = box.start("touch marker", ASK_TOUCH)
    wait_for(lambda: pending(box, "--control", box.control))
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(box.control))
        client.sendall(json.dumps({"approvalId": ID, "approved": True}).encode())
    assert box.finish(run).returncode == 0


def test_no_process_inside_can_answer_its_own_run_or_another(box):
    policy = {**ASK_TOUCH, "allowSockets": [str(box.control), str(box.outside / "second")]}
    run = box.start(f"touch marker & read; execgate approve --control {box.control} '{ID}'; echo $?; wait", policy,
                    stdin=subprocess.PIPE)
    approver = box.approver()
    question = approver.question()
    run.stdin.write("\n")
    run.stdin.flush()
    assert run.stdout.readline() != "0\n"
    other = box.execgate("run", "--policy", box.policy_file(policy), "--",
                         "execgate", "approve", "--control", box.control, ID)
    assert other.returncode != 0
    assert len(pending(box, "--control", box.control)) == 1
    approver.answer(question, False)
    box.finish(run)
    assert not (box.ws / "marker").exists()


def test_the_control_path_is_never_taken_from_a_live_run_or_a_file(box):
    first = box.start("echo ready; read", stdin=subprocess.PIPE)
    assert first.stdout.readline() == "ready\n"
    assert box.run("touch marker").returncode == 125
    first.kill()
    first.wait()
    assert box.run("true").returncode == 0
    box.write(box.control, "precious")
    assert box.run("touch marker").returncode == 125
    assert box.control.read_text() == "precious" and not (box.ws / "marker").exists()


def test_a_long_state_path_still_gets_a_socket(box):
    env = {"XDG_STATE_HOME": str(box.home / ("long" * 40))}
    run = box.spawn([box.binary, "run", "--policy", box.policy_file(ASK_TOUCH), "--", "touch", "marker"], env=env)
    wait_for(lambda: pending(box, env=env))
    assert box.execgate("approve", ID, env=env).returncode == 0
    assert run.wait() == 0


IN_MANY_FOLDERS = "for i in $(seq 40); do (mkdir $i; cd $i; touch marker) & done; wait"


def test_questions_that_share_an_id_do_not_wait_one_time_out_each(box):
    result = box.run(IN_MANY_FOLDERS, ASK_TOUCH, ["--ask-timeout", "2"], timeout=40)
    assert result.returncode == 0 and len(box.audit(target="touch marker", by="timeout")) == 40


@pytest.mark.parametrize("scope", ["run", "always"])
def test_an_approval_holds_for_its_folder_alone(box, scope):
    box.write("build/object")
    box.write("precious")
    run = box.start("cd build; find . -delete; find . -delete; cd ..; find . -delete; true",
                    {"default": "allow", "commands": {"ask": ["find *"]}})
    approver = box.approver()
    approver.answer(first := approver.question(), scope=scope)
    approver.answer(second := approver.question(), False)
    assert run.wait() == 0 and (box.ws / "precious").exists() and not (box.ws / "build/object").exists()
    assert first["approvalId"] == second["approvalId"] and second["cwd"] == str(box.ws)
    assert (f"(in {box.ws}/build)" in box.execgate("policy", "ls").stdout) == (scope == "always")


def test_an_approval_that_was_saved_with_no_folder_holds_in_any(box):
    name = uuid.uuid5(uuid.NAMESPACE_URL, str(box.ws))
    box.write(box.home / f".local/state/execgate/approvals/{name}.json",
              json.dumps({"version": 1, "subject": str(box.ws), "items": [ID]}))
    assert box.run("touch marker; mkdir sub; cd sub; touch marker", ASK_TOUCH).returncode == 0
    assert len(box.audit(target="touch marker", decision="allow", scope="always")) == 2


def test_the_way_to_answer_is_shown_when_the_last_approver_leaves(box):
    run = box.start("read; touch marker", ASK_TOUCH, stdin=subprocess.PIPE)
    approver = box.approver()
    run.stdin.close()
    approver.question()
    approver.close()
    assert f"'{ID}'" in run.stderr.readline()
    assert box.execgate("approve", ID).returncode == 0 and run.wait() == 0
