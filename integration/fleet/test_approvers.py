"""Who may answer a question, and the record of who did."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import USER, wait_for
from policy.policy_helpers import OPEN, organisation

pytestmark = pytest.mark.only(setting="laptop", reason="questions are the same in any view")
ONCALL, COLLEAGUE, STRANGER = 5000, 4243, 4244
QUESTION = "execgate:command:touch marker"


@pytest.fixture(autouse=True)
def accounts(box):
    with open("/etc/passwd", "a") as passwd, open("/etc/group", "a") as group:
        passwd.write(f"colleague:x:{COLLEAGUE}:{COLLEAGUE}::/tmp:/bin/sh\n")
        group.write(f"oncall:x:{ONCALL}:\n")


def as_user(box, uid, *args, groups=()):
    return box.execgate(*args, user=uid, group=uid, extra_groups=list(groups), cwd="/",
                        env={"HOME": "/tmp", "XDG_RUNTIME_DIR": ""})


def pending(box, uid, groups=()):
    return json.loads(as_user(box, uid, "pending", "--json", groups=groups).stdout)


def test_an_answer_records_who_gave_it(box):
    run = box.start("touch marker; touch marker; touch other", {**OPEN, "commands": {"ask": ["touch *"]}})
    approver = box.approver()
    approver.question()
    assert box.execgate("approve", "--scope", "run", QUESTION).returncode == 0
    approver.answer(approver.question(), approved=False)
    box.finish(run)
    assert [(record["decision"], record["approver"], record["approverUid"]) for record in box.audit(by="approver")] == [
        ("allow", "agent", USER), ("allow", "agent", USER), ("deny", "root", 0)]


def test_root_sees_a_run_that_keeps_its_state_elsewhere(box):
    env = {"XDG_STATE_HOME": str(box.outside / "state"), "XDG_RUNTIME_DIR": ""}
    policy = box.policy_file({**OPEN, "commands": {"ask": ["touch *"]}})
    runs = [box.spawn([box.binary, "run", "--policy", policy, "--", "sh", "-c", f"touch {name}"], env=changes)
            for name, changes in (("marker", env), ("usual", {}))]
    wait_for(lambda: len(pending(box, 0)) >= 2, "both questions")
    assert sorted((asked["target"], asked["user"]) for asked in pending(box, 0)) == [
        ("touch marker", "agent"), ("touch usual", "agent")]
    assert pending(box, STRANGER) == []
    assert as_user(box, 0, "approve", QUESTION).returncode == 0
    assert box.finish(runs[0]).returncode == 0 and os.listdir(box.ws) == ["marker"]


@pytest.mark.parametrize("group", ["oncall", str(ONCALL)])
def test_a_reserved_question_needs_another_member_of_the_group(box, group):
    organisation({"commands": {"ask": ["touch *"]}, "approvers": {"group": group}})
    run = box.start("touch marker; mkdir own", {**OPEN, "commands": {"ask": ["mkdir *"]}}, extra_groups=[ONCALL])
    assert f"another member of the group {group}" in run.stderr.readline()
    refused = box.execgate("approve", QUESTION, extra_groups=[ONCALL])
    assert refused.returncode == 1 and "reserves this question" in refused.stderr
    [asked] = pending(box, COLLEAGUE, [ONCALL])
    assert (asked["user"], asked["reservedFor"]) == ("agent", [group])
    for uid in (STRANGER, COLLEAGUE):
        assert as_user(box, uid, "approve", "--control", asked["control"], QUESTION).returncode != 0
    assert not os.listdir(box.ws)
    assert as_user(box, COLLEAGUE, "approve", QUESTION, groups=[ONCALL]).returncode == 0

    own = box.approver().question()["approvalId"]
    assert pending(box, COLLEAGUE, [ONCALL]) == []
    assert box.execgate("approve", own).returncode == 0
    box.finish(run)
    assert sorted(os.listdir(box.ws)) == ["marker", "own"]
    assert [record["approver"] for record in box.audit(by="approver")] == ["colleague", "agent"]


def test_the_runs_user_can_reject_a_reserved_question(box):
    organisation({"commands": {"ask": ["touch *"]}, "approvers": {"group": "oncall"}})
    run = box.start("touch marker", OPEN)
    box.approver().question()
    assert box.execgate("reject", QUESTION).returncode == 0
    assert box.finish(run).returncode != 0 and not os.listdir(box.ws)


def test_approving_a_command_does_not_open_a_reserved_host(box):
    organisation({"capabilities": {"network": "ask"}, "allowNetwork": [], "approvers": {"group": "oncall"}})
    box.start("curl -s http://a.test; true", {**OPEN, "commands": {"ask": ["curl *"]}})
    approver = box.approver()
    approver.answer(approver.question())
    asked = approver.question()
    assert (asked["target"], asked["reservedFor"]) == ("a.test:80", ["oncall"])


@pytest.mark.parametrize("view", ["private", "shared"])
def test_no_sandbox_reaches_a_runs_abstract_name(box, view):
    box.start("touch marker", {**OPEN, "commands": {"ask": ["touch *"]}})
    box.approver().question()
    [name] = set(re.findall(r"@execgate/\S+\.sock", Path("/proc/thread-self/net/unix").read_text()))
    script = f"import socket; socket.socket(socket.AF_UNIX).connect('\\0{name[1:]}'); print('connected')"
    result = box.execgate("run", "--view", view, "--allow-socket", name, "--", "python3", "-c", script)
    assert result.stdout == "" and "No sandbox may answer questions" in result.stderr
