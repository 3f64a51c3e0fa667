"""A policy is tried before it is enforced: in report-only mode, and on past runs' logs."""
import json
import os

import pytest

from policy.policy_helpers import NO_TOUCH, OPEN, listed, machine, organisation

any_view = pytest.mark.only(setting="laptop", reason="command rules are the same in any view")
REPORT = {"mode": "report", "commands": {"deny": ["touch *"], "ask": ["mkdir *"]}}


def reports(box, **wanted):
    return [(record["target"], record["decision"], record["wouldBe"], record["wouldBeRule"])
            for record in box.audit(**wanted) if "wouldBe" in record]


@any_view
@pytest.mark.parametrize("layer", ["organisation", "machine", "run"])
def test_a_report_only_file_stops_nothing_and_others_still_hold(box, layer):
    organisation({"commands": {"deny": ["mkfifo *"]}}, "policy.d/enforced.json")
    {"organisation": organisation, "machine": lambda rules: machine(box, rules), "run": bool}[layer](REPORT)
    result = box.run("touch a; mkdir b; mkfifo c; ln -s a d", {**OPEN, **REPORT} if layer == "run" else OPEN)
    assert sorted(os.listdir(box.ws)) == ["a", "b", "d"] and result.stderr.count("execgate:") == 1
    assert reports(box) == [("touch a", "allow", "deny", "touch *"), ("mkdir b", "allow", "ask", "mkdir *")]
    shown = box.execgate("log", "--denied", box.audit_path).stdout
    assert 'would be denied by "touch *"' in shown and " ln -s a d  (" not in shown


@any_view
def test_it_reports_what_enforcing_it_would_do(box):
    """Grants too: make's commands are covered, and the user's own allows would be inactive."""
    rules = {"default": "deny", "commands": {"allow": ["make", "ls *"], "ask": ["ls -l"]}}
    box.write("Makefile", "all:\n\tuname\n\tls -l\n")
    script, users = "make; uname; ls; id; true", {"default": "allow", "commands": {"allow": ["id"]}}
    organisation({**rules, "mode": "report"})
    assert box.run(script, users, ["--fail-on-denial"]).returncode == 0
    reported = [(target, would_be) for target, _, would_be, _ in reports(box)]
    box.audit_path.unlink()
    organisation(rules)
    box.run(script, users)
    assert reported == [("ls -l", "ask"), ("uname", "deny"), ("id", "deny")] == [
        (record["target"], "ask" if record["asked"] else "deny") for record in box.audit(decision="deny")]


@any_view
def test_it_closes_no_list_and_refuses_no_option(box):
    organisation({**REPORT, "allowNetwork": [], "view": "private", "limits": {"processes": 1}})
    rules = listed(box, "--allow-network", "a.test")
    assert ("run", "allowNetwork", "a.test", True) in rules
    assert ("organisation", "commands.deny", "touch *", False) in rules
    assert box.run("touch a; true", flags=["--no-filesystem"]).returncode == 0 and os.listdir(box.ws) == ["a"]
    checked = box.execgate("check", "--json", "--", "sh", "-c", "touch a")
    assert checked.returncode == 0 and json.loads(checked.stdout)["wouldBe"] == "deny"


@pytest.mark.parametrize("rules, expected", [
    ({"capabilities": {"fileWrite": "ask"}}, {"agent/ws/plain": "ask", "agent/ws/.env": "ask"}),
    ({"filesystem": {"hide": [".env"]}}, {"agent/ws/.env": "deny"}),
    ({"filesystem": {"write": []}}, {"outside/granted/file": "deny"}),
], ids=["fileWrite", "hide", "write"])
def test_writes_go_through_and_are_reported_once(box, rules, expected):
    organisation({"mode": "report", **rules})
    files = [box.write(name) for name in ("plain", ".env", box.outside / "granted/file")]
    box.run(f"for f in {' '.join(map(str, files * 2))}; do echo x >> $f; done; cat .env",
            flags=["--allow-write", files[2].parent])
    assert [file.read_text() for file in files] == ["x\nx\n"] * 3
    assert [(target, would_be) for target, _, would_be, _ in reports(box)] == [
        (str(box.root / path), would_be) for path, would_be in expected.items()]


@any_view
def test_a_live_run_follows_from_report_to_enforcement(box):
    run = box.start("while echo ready; read name; do touch $name; done", OPEN, stdin=-1)
    run.stdout.readline()
    for name, rules in (("reported", REPORT), ("denied", {**REPORT, "mode": "enforce"}), ("free", {})):
        organisation(rules)
        print(name, file=run.stdin, flush=True)
        run.stdout.readline()
    box.finish(run)
    assert sorted(os.listdir(box.ws)) == ["free", "reported"]
    assert reports(box) == [("touch reported", "allow", "deny", "touch *")]


@any_view
def test_an_agent_cannot_turn_its_policy_into_a_report(box):
    path = box.write("policy.json", json.dumps(NO_TOUCH))
    box.run(f"echo '{json.dumps({**NO_TOUCH, 'mode': 'report'})}' > policy.json", flags=["--policy", path])
    assert box.run("touch marker", flags=["--policy", path]).returncode == 125 and not (box.ws / "marker").exists()


@any_view
def test_policy_test_takes_files_folders_and_mixed_runs(box):
    runs = []
    for script in ("touch a; true", "touch a; touch b; true", "ls; true"):
        box.run(script)
        runs.append(box.audit_path.read_text().splitlines(True))
        box.audit_path.unlink()
    paths = [box.write(f"logs/{number}.jsonl", "".join(lines)) for number, lines in enumerate(runs)]
    mixed = box.write("mixed", "".join(lines[at] for at in range(9) for lines in runs if at < len(lines)))
    for rules in (NO_TOUCH, {**NO_TOUCH, "mode": "report"}):
        for logs in (paths, [box.ws / "logs"], [mixed]):
            result = box.execgate("policy", "test", "--json", "--policy", box.policy_file(rules), *logs)
            assert result.returncode == 1 and result.stderr == ""
            assert [(change["target"], change["times"]) for change in map(json.loads, result.stdout.splitlines())] == [
                ("touch a", 2), ("touch b", 1)]
    assert box.execgate("policy", "test", *paths).stdout == "0 of 7 decisions would change\n"
    assert box.execgate("policy", "test", paths[0], "missing.jsonl").returncode == 125
    assert box.bare(f"execgate policy test --policy <(echo '{json.dumps(NO_TOUCH)}') logs").returncode == 1
