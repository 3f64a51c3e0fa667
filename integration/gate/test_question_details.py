"""What a question says beyond the command line, and how far its answer then reaches."""
import json

from harness import need

ASK = {"default": "ask", "capabilities": {"fileWrite": "allow"}}


def answer_all(box, line, policy, scope):
    run = box.start(line, policy)
    approver, questions = box.approver(), []
    for question in approver.events("approval-requested"):
        questions.append(question)
        approver.answer(question, scope=scope)
    assert box.finish(run).returncode == 0
    return questions


def test_unseen_code_is_approved_only_once(box):
    need("python3")
    for scope in ("always", "run"):
        questions = answer_all(box, "for n in 1 2; do echo pass | python3 - & done; wait", ASK, scope)
        assert [(each["unseenCode"], each["alwaysOffered"], each["prefix"]) for each in questions] == [
            (True, False, None)] * 2
        assert "unseen code" in questions[0]["title"]
    box.run("echo 'open(\"m\", \"w\")' | python3 -", ASK)
    assert not (box.ws / "m").exists()


def test_the_callers_variables_are_shown_masked_and_bind_the_approval(box):
    line = "export API_TOKEN=hunter2-1234; DATABASE_URL=postgres://me:hunter2@{}.test/app timeout 9 touch m; true"
    [question] = answer_all(box, line.format("dev"), ASK, "always")
    assert question["approvalId"] == "execgate:command:touch m"
    assert question["variables"] == ["API_TOKEN=***", "DATABASE_URL=postgres://dev.test/app"]
    listing = box.execgate("policy", "ls").stdout
    assert "dev.test" in listing and "hunter2" not in listing + json.dumps(question)
    for host, runs in (("prod", False), ("dev", True)):
        (box.ws / "m").unlink(missing_ok=True)
        box.run(line.format(host), ASK)
        assert (box.ws / "m").exists() == runs


def test_an_approved_prefix_answers_later_commands_but_no_other_rule(box):
    box.install("tool", '#!/bin/sh\necho "$*"\n')
    box.write("sub/file")
    policy = {**ASK, "commands": {"ask": ["tool * --force"]}}
    [question] = answer_all(box, "tool build -a; tool build -b; true", policy, "prefix")
    assert question["prefix"] == "tool build *"
    line = "cd sub; tool build -c; tool drop; tool build --force; A=b tool build -d; LD_PRELOAD=x tool build; true"
    assert box.run(line, policy).stdout == "build -c\n"
    assert box.audit(target="tool build -c", by="approver", scope="prefix")
    assert box.execgate("policy", "rm", "approval", "execgate:prefix:tool build *").returncode == 0
    assert box.run(line, policy).stdout == ""
