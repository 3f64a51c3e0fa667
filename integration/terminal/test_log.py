"""`execgate log`."""
import json

import pytest


def record(pid, parent, target, decision="allow", kind="command", by="rule", **more):
    return json.dumps({"v": 1, "time": "2027-01-02T10:00:00.000000Z", "pid": pid, "parent": parent, "kind": kind,
                       "target": target, "decision": decision, "asked": False, "by": by, "rule": None, **more})


RUN = [
    record(10, 0, "agent", by="root"),
    record(11, 10, "make", rule="make"),
    record(12, 10, "curl a.test", by="approver", asked=True, scope="run"),
    record(13, 11, "rm -rf x", "deny", rule="rm -rf *", reason="Use git clean."),
    *[record(12, 12, "a.test:443", kind="network", rule="a.test")] * 2,
    record(12, 12, "b.test:443", "deny", kind="network", by="timeout", asked=True),
    record(14, 10, "env git diff", by="carrier"),
    record(14, 10, "git diff", by="default", unknown={"field": []}),
    record(15, 14, "/ws/\x1b[2J", kind="fileWrite", by="default"),
]
TREE = """\
allow  agent  (your command)
allow  ├─ make  (rule "make")
deny   │  └─ rm -rf x  (rule "rm -rf *": Use git clean.)
allow  ├─ curl a.test  (approved for the run)
allow  │  ├─ connect a.test:443  (rule "a.test"; 2 times)
deny   │  └─ connect b.test:443  (no answer)
allow  └─ env git diff  (shell or wrapper)
allow     └─ git diff  (default)
allow        └─ write /ws/\\x1b[2J  (default)
"""


def log(box, *flags, content="\n".join(RUN) + "\n"):
    result = box.execgate("log", box.write("run.jsonl", content), *flags)
    result.stdout = result.stdout.replace("10:00:00 ", "")
    return result


@pytest.mark.parametrize("content", ["\n".join(RUN), "\ufeff" + "\r\n".join(RUN) + "\r\n\r\n",
                                     "\n".join([*RUN, RUN[0][:40]])], ids=["unended", "from-windows", "torn"])
def test_tree(box, content):
    result = log(box, content=content)
    assert (result.stdout, result.stderr, result.returncode) == (TREE, "", 0)


def test_denied_keeps_the_commands_that_led_there(box):
    assert [line.split("  (")[0] for line in log(box, "--denied").stdout.splitlines()] == [
        "allow  agent", "allow  ├─ make", "deny   │  └─ rm -rf x", "allow  └─ curl a.test",
        "deny      └─ connect b.test:443"]


def test_hosts(box):
    assert [line.split() for line in log(box, "--hosts").stdout.splitlines()[1:]] == [
        ["a.test:443", "2", "0", "0", "rule", '"a.test"'], ["b.test:443", "0", "1", "1", "no", "answer"]]
    assert json.loads(log(box, "--hosts", "--denied", "--json").stdout) == {
        "target": "b.test:443", "allowed": 0, "denied": 1, "asked": 1, "last": "2027-01-02T10:00:00.000000Z"}


def test_json_gives_the_records_as_they_are(box):
    assert log(box, "--json").stdout.splitlines() == RUN
    assert log(box, "--json", "--denied").stdout.splitlines() == [RUN[3], RUN[6]]


def test_the_older_part_of_a_capped_log_comes_first(box):
    box.write("run.jsonl.1", "\n".join(RUN[:3]) + "\n")
    assert log(box, content="\n".join(RUN[3:])).stdout == TREE


def test_other_lines_are_skipped_and_reported(box):
    result = log(box, content="\n".join([RUN[0], "a line of the command's stderr", *RUN[1:]]))
    assert result.stdout == TREE and "skipped 1 line(s) with no audit record, from line 2" in result.stderr


@pytest.mark.parametrize("content, cause", [('{"v":2}\n', "line 1: audit format 2 needs a newer execgate"),
                                            ('{"default": "ask"}', "not an audit log"),
                                            ("[" * 100000, "not an audit log")], ids=["newer", "policy", "nested"])
def test_what_cannot_be_read_is_named(box, content, cause):
    result = log(box, content=content)
    assert result.returncode == 125 and cause in result.stderr


def test_a_very_deep_tree_stays_narrow(box):
    lines = log(box, content="\n".join(record(n + 1, n, "sh") for n in range(50000))).stdout.splitlines()
    assert len(lines) == 50000 and max(map(len, lines)) < 100


def test_the_newest_real_run_is_shown_by_default_and_in_colour_on_a_terminal(box, console):
    assert "no run has left a log" in box.execgate("log").stderr
    policy = box.policy_file({"commands": {"deny": ["rm *"]}, "default": "allow"})
    for script in ("uname; true", "sh -c 'rm x; true'; true"):
        box.execgate("run", "--policy", policy, "--", "bash", "-c", script)
    console.spawn([box.binary, "log"])
    assert console.wait() == 0
    lines = [line[9:] for line in console.text().splitlines()]
    assert lines[1:] == ["allow  └─ sh -c 'rm x; true'  (shell or wrapper)", 'deny      └─ rm x  (rule "rm *")']
    assert console.screen.buffer[2][9].fg == "red"
