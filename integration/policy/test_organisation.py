"""No lower layer, flag, variable or approval loosens an organisation's rule."""
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from harness import USER
from policy.policy_helpers import NO_TOUCH, OPEN, listed, machine, organisation

LOCKED = {"default": "deny", "commands": {"allow": ["mkdir *"]}}


def test_denies_of_every_layer_apply(box):
    organisation({"commands": {"deny": ["touch *"]}})
    organisation({"commands": {"deny": ["mkdir *"]}}, "policy.d/10-more.json")
    organisation({"commands": {"deny": ["cp *"]}}, "policy.d/off.json.disabled")
    machine(box, {"commands": {"deny": ["mkfifo *"]}})
    box.run("touch a; mkdir b; mkfifo c; ln -s x d; cp /etc/passwd made",
            {**OPEN, "commands": {"allow": ["touch *", "mkdir *"], "deny": ["ln *"]}})
    assert os.listdir(box.ws) == ["made"]


@pytest.mark.parametrize("attempt", [
    OPEN,
    {**OPEN, "commands": {"allow": ["touch *"]}},
    {**OPEN, "commands": {"ask": ["touch *"]}},
    {**OPEN, "scripts": {"mkdir *": "touch marker", "mkdir x": "touch marker"}},
], ids=["default", "allow", "ask", "scripts"])
def test_a_run_cannot_widen_the_organisations_allow_list(box, attempt):
    organisation(LOCKED)
    box.run("touch marker; mkdir made", attempt)
    assert os.listdir(box.ws) == ["made"]
    assert [record["asked"] for record in box.audit(target="touch marker")] == [False]


def test_a_stricter_setting_does_not_free_a_runs_exceptions_from_the_organisations(box):
    organisation({"default": "ask", "commands": {"allow": ["mkdir *"]}, "capabilities": {"fileWrite": "ask"}})
    (box.ws / "src").mkdir()
    box.run("mkdir src/made; touch ~/marker", {"default": "deny", "commands": {"ask": ["touch *"]},
                                               "capabilities": {"fileWrite": "deny"}, "filesystem": {"write": ["src"]}})
    assert os.listdir(box.ws / "src") == []
    assert [record["asked"] for record in box.audit(decision="deny", kind="command")] == [False]


def test_a_run_can_be_stricter(box):
    organisation(LOCKED)
    box.run("mkdir asked; mkdir made", {**OPEN, "commands": {"ask": ["mkdir asked"]}})
    assert os.listdir(box.ws) == ["made"]


@pytest.mark.parametrize("rules", [{"commands": {"ask": ["touch *"]}}, {"default": "ask"}], ids=["rule", "default"])
def test_a_saved_approval_does_not_answer_the_organisations_ask(box, rules):
    policy = {**OPEN, "commands": {"ask": ["touch *"]}}
    run = box.start("touch marker", policy)
    approver = box.approver()
    approver.answer(approver.question(), scope="always")
    assert box.finish(run).returncode == 0
    assert box.run("touch marker", policy).returncode == 0
    (box.ws / "marker").unlink()
    organisation(rules)
    box.run("touch marker", policy)
    assert not (box.ws / "marker").exists()


def test_flags_and_variables_open_no_host(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        attempt = dict(command=f"exec 3<>/dev/tcp/127.0.0.1/{port}", policy={"default": "allow"},
                       flags=["--allow-network", "localhost", "--agent", "claude-code"],
                       env={"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
                            "EXECGATE_POLICY": json.dumps({"allowNetwork": [f"127.0.0.1:{port}"]})})
        assert box.run(**attempt).returncode == 0
        organisation({"capabilities": {"network": "deny"}, "allowNetwork": ["model.test"]})
        result = box.run(**attempt)
        assert result.returncode == 1 and "allowNetwork is inactive" in result.stderr
        assert box.audit(kind="network")[-1]["decision"] == "deny"


def test_approving_a_command_opens_no_host_that_the_organisation_denies(box):
    def reaches(port):
        box.install("fetch", f"#!/bin/bash\nexec 3<>/dev/tcp/127.0.0.1/{port}\n")
        run = box.start(f"fetch http://127.0.0.1:{port}/",
                        {**OPEN, "capabilities": {"network": "ask"}, "commands": {"ask": ["fetch *"]}})
        approver = box.approver()
        for question in approver.events("approval-requested"):
            approver.answer(question)
        return box.finish(run).returncode == 0

    with socket.create_server(("127.0.0.1", 0)) as server:
        assert reaches(server.getsockname()[1])
        organisation({"capabilities": {"network": "deny"}, "allowNetwork": []})
        assert not reaches(server.getsockname()[1])


@pytest.mark.parametrize("policy, flags", [
    (OPEN, []), ({**OPEN, "filesystem": {"write": ["."]}}, []), ({**OPEN, "filesystem": {"write": ["/"]}}, []),
    ({**OPEN, "filesystem": {"write": ["sub"]}}, []), (OPEN, ["--agent", "codex", "--agent-state", "sub"]),
], ids=["capability", "workspace", "root", "subfolder", "state"])
def test_nothing_opens_a_workspace_that_the_organisation_made_read_only(box, policy, flags):
    kept = box.write("sub/kept", "old")
    organisation({"capabilities": {"fileWrite": "deny"}})
    box.run("echo new > sub/kept", policy, flags)
    assert kept.read_text() == "old"


def test_another_home_does_not_uncover_what_the_organisation_hides(box):
    secret = box.write(box.home / "keys/key", "private")
    attempt = dict(command=["cat", str(secret)], policy={**OPEN, "filesystem": {"read": [str(secret.parent)]}},
                   env={"HOME": str(box.write(box.outside / "home/file").parent)})
    assert box.run(**attempt).stdout == "private"
    organisation({"filesystem": {"hide": ["~/keys"]}})
    assert box.run(**attempt).stdout == ""


@pytest.mark.parametrize("rules, flags", [
    (NO_TOUCH, ["--backend", "preload"]),
    (NO_TOUCH, ["--no-filesystem"]),
    ({"filesystem": {"write": []}}, ["--agent-state", "state"]),
    ({"filesystem": {"write": []}}, ["--skills", "readwrite"]),
    ({"credentials": [{"env": "DEPLOY", "hosts": ["a.test"]}]}, ["--env", "DEPLOY"]),
])
def test_a_flag_that_would_loosen_a_rule_is_refused(box, rules, flags):
    organisation(rules)
    result = box.run("echo ran > marker", flags=flags)
    assert result.returncode == 125 and flags[0] in result.stderr and "/etc/execgate/policy.json" in result.stderr
    assert not (box.ws / "marker").exists()


@pytest.mark.parametrize("name", ["", "policy.d", "policy.d/a.json"])
@pytest.mark.parametrize("weaken", [lambda path: path.chmod(0o775), lambda path: path.chmod(0o1757),
                                    lambda path: os.chown(path, USER, 0)], ids=["group", "others", "owner"])
def test_files_and_folders_that_others_can_write_are_refused(box, name, weaken):
    organisation(NO_TOUCH, "policy.d/a.json")
    weaken(path := Path("/etc/execgate", name))
    result = box.run("echo ran > marker")
    assert result.returncode == 125 and f"others than root can write {path}." in result.stderr
    assert not (box.ws / "marker").exists()


def test_a_file_that_is_unreadable_or_lies_in_a_users_folder_is_refused(box):
    path = organisation(NO_TOUCH)
    path.chmod(0o600)
    assert "Permission denied" in box.run("true").stderr
    (box.outside / "roots.json").write_text("{}")
    path.unlink()
    path.symlink_to(box.outside / "roots.json")
    assert f"others than root can write {box.outside}." in box.run("true").stderr


def test_a_config_map_is_accepted(box):
    data = organisation(NO_TOUCH, "..2026/policy.json").parent
    (data.parent / "..data").symlink_to(data.name)
    (data.parent / "policy.json").symlink_to("..data/policy.json")
    data.parent.chmod(0o777)
    subprocess.run(["mount", "--bind", "-o", "ro", data.parent, data.parent], check=True)
    box.run("touch denied; mkdir made")
    assert os.listdir(box.ws) == ["made"]


def test_ls_shows_each_rules_layer_and_whether_it_is_active(box):
    organisation({"default": "ask", "allowNetwork": ["org.test"]})
    machine(box, {"allowNetwork": ["mine.test"], "denyNetwork": ["ads.test"], "allowSockets": ["$UNSET"]})
    flags = ["--policy", box.policy_file(NO_TOUCH), "--allow-network", "flag.test"]
    assert set(listed(box, *flags)) == {
        ("organisation", "default", "ask", True), ("organisation", "allowNetwork", "org.test", True),
        ("machine", "allowNetwork", "mine.test", False), ("machine", "denyNetwork", "ads.test", True),
        ("machine", "allowSockets", "$UNSET", False), ("run", "default", "allow", False),
        ("run", "capabilities.network", "allow", True), ("run", "capabilities.fileWrite", "allow", True),
        ("run", "commands.deny", "touch *", True), ("run", "allowNetwork", "flag.test", False)}
    rows = [row.split()[:4] for row in box.execgate("policy", "ls", *flags).stdout.splitlines()]
    assert ["machine", "allowNetwork", "inactive", "mine.test"] in rows


def test_lint_tells_an_administrator_what_users_can_still_open(box):
    draft = box.policy_file({"capabilities": {"network": "deny"}, "commands": {"allow": ["make"]}})
    result = box.execgate("policy", "lint", "--organisation", draft)
    assert result.returncode == 1
    assert "users can add their own allowNetwork" in result.stdout and "default is not" in result.stdout
    organisation(LOCKED)
    assert box.execgate("policy", "lint", "--organisation").stdout == "ok\n"
