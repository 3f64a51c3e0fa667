"""`policy allow|deny|rm|init`, and saved approvals."""
import json
import os
import time

import pytest

from harness import Approver
from policy.policy_helpers import OPEN, listed, machine, machine_path, organisation

COMMENTED = """// My rules.
{
  "denyNetwork": [
    "ads.test" // too noisy
  ],
  /* keep */ "commands": { "deny": [{ "match": "sudo *", "reason": "Never." }] }
}
"""
ASK_TOUCH = {**OPEN, "commands": {"ask": ["touch *"]}}


def edit(box, *words):
    result = box.execgate("policy", *words)
    assert result.returncode == 0, result.stderr
    return result


def machine_rules(box):
    return {(key, rule) for layer, key, rule, _ in listed(box) if layer == "machine"}


def approvals(box):
    return {rule for _, key, rule, _ in listed(box) if key == "approval"}


def test_an_added_rule_is_enforced_until_it_is_removed(box):
    edit(box, "deny", "command", "touch *")
    box.run("touch a")
    edit(box, "rm", "command", "touch *")
    box.run("touch b")
    assert os.listdir(box.ws) == ["b"]


def test_every_kind_lands_in_its_list(box):
    for words in (["allow", "network", "a.test,b.test:443"], ["allow", "network", "a.test"], ["allow", "udp", "c.test"],
                  ["allow", "socket", "$SSH_AUTH_SOCK"], ["allow", "read", "~/notes"], ["allow", "write", "./out"],
                  ["deny", "read", ".env"], ["allow", "command", 'git commit -m "a b"']):
        edit(box, *words)
    assert json.loads(machine_path(box).read_text()) == {
        "version": 1, "allowNetwork": ["a.test", "b.test:443"], "allowUdp": ["c.test"],
        "allowSockets": ["$SSH_AUTH_SOCK"], "commands": {"allow": ['git commit -m "a b"']},
        "filesystem": {"read": ["~/notes"], "write": [f"{box.ws}/out"], "hide": [f"{box.ws}/.env"]}}


def test_edits_keep_comments_links_and_modes(box):
    real = box.write(box.home / "dotfiles/policy.json", COMMENTED, 0o640)
    machine(box, "").unlink()
    machine_path(box).symlink_to(real)
    edit(box, "deny", "network", "more.test")
    assert '"ads.test", // too noisy\n    "more.test"\n' in real.read_text()
    edit(box, "rm", "network", "more.test")
    assert real.read_text() == COMMENTED
    assert '"reason": "Never."' in edit(box, "rm", "command", "sudo *").stdout
    assert machine_path(box).is_symlink() and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text, words, cause", [
    (COMMENTED, ["allow", "network", "good.test", "https://bad.test/"], "https://bad.test/"),
    (COMMENTED, ["allow", "command", "pnpm", "test"], "quote it: 'pnpm test'"),
    (COMMENTED, ["allow", "network"], "name the rule"),
    (COMMENTED, ["rm", "network", "ads.test", "absent.test"], 'no network rule "absent.test"'),
    (COMMENTED, ["init", "balanced"], "--force"),
    ('{"denyNetwork": [}', ["deny", "network", "a.test"], "policy.json:1:18: syntax error"),
])
def test_a_refused_edit_changes_nothing(box, text, words, cause):
    path = machine(box, text)
    result = box.execgate("policy", *words)
    assert result.returncode == 125 and cause in result.stderr
    assert path.read_text() == text


def test_an_allow_that_the_organisation_turns_off_says_so(box):
    organisation({"allowNetwork": []})
    assert '"a.test" is inactive' in edit(box, "allow", "network", "a.test").stderr


def test_concurrent_and_killed_edits_lose_nothing(box):
    seed = [f"seed{i}.test" for i in range(2000)]
    machine(box, {"allowNetwork": seed})
    kept = []
    for i in range(40):
        kept.append(box.spawn([box.binary, "policy", "allow", "network", f"kept{i}.test"]))
        doomed = box.spawn([box.binary, "policy", "allow", "network", f"killed{i}.test"])
        time.sleep(i / 2000)
        doomed.kill()
    assert [box.finish(process).returncode for process in kept] == [0] * 40
    assert {rule for _, rule in machine_rules(box)} >= {*seed, *(f"kept{i}.test" for i in range(40))}


@pytest.mark.parametrize("preset, made", [("deny-all", []), ("balanced", ["build", "made"]), ("allow-all", ["made"])])
def test_presets_are_clean_and_do_what_they_say(box, preset, made):
    edit(box, "init", preset)
    assert edit(box, "lint").stdout == "ok\n"
    box.run("mkdir build made; rm -fr build")
    assert sorted(os.listdir(box.ws)) == made


def test_the_balanced_preset_spares_a_builds_own_clean_up(box):
    box.install("build-tool", "#!/bin/sh\nmkdir scratch && rm -rf scratch\n")
    edit(box, "init", "balanced", "--output", box.outside / "mine.json")
    assert box.run("build-tool", flags=["--policy", box.outside / "mine.json"]).returncode == 0
    assert not machine_path(box).exists()


def test_the_balanced_preset_takes_registries_from_the_users_settings_alone(box):
    box.write(box.home / ".npmrc", "@co:registry=https://u:secret@npm.test/\n; registry=https://off.test\n"
                                   "https-proxy=http://proxy.test\n//npm.test/:_authToken=secret\n")
    box.write(".npmrc", "registry=https://planted.test/\n")
    box.env["GOPROXY"] = "http://go.test:81,direct"
    text = edit(box, "init", "balanced", "--output", "-").stdout
    assert '"go.test:81"' in text and '"npm.test:443"' in text
    assert not any(word in text for word in ("secret", "off.test", "proxy.test", "planted"))


def test_init_with_force_keeps_every_old_policy(box):
    path = machine(box, COMMENTED)
    edit(box, "init", "deny-all", "--force")
    edit(box, "init", "allow-all", "--force")
    assert path.with_suffix(".json.bak").read_text() == COMMENTED
    assert '"default": "deny"' in path.with_suffix(".json.bak2").read_text()


def test_always_answers_of_concurrent_runs_are_all_kept_listed_and_removable(box):
    path, names = box.policy_file(ASK_TOUCH), [f"m{i}" for i in range(8)]
    runs = [box.spawn([box.binary, "run", "--policy", path, "--control", box.outside / name, "--", "touch", name])
            for name in names]
    approvers = [Approver(box.outside / name) for name in names]
    for approver, question in [(approver, approver.question()) for approver in approvers]:
        approver.answer(question, scope="always")
    assert [box.finish(run).returncode for run in runs] == [0] * 8
    assert approvals(box) == {f"execgate:command:touch {name}" for name in names}
    assert not any(key == "approval" for _, key, _, _ in listed(box, "--workspace", box.outside))

    edit(box, "rm", "execgate:command:touch m0")
    edit(box, "rm", "approval", "execgate:command:touch m1")
    assert [box.run(["touch", name], ASK_TOUCH).returncode for name in names[:3]] == [126, 126, 0]


def test_a_relative_path_does_not_depend_on_the_current_folder(box):
    (box.ws / "a$b/c").mkdir(parents=True)
    assert box.bare("cd 'a$b/c' && execgate policy allow read ../../../data .. d").returncode == 0
    assert json.loads(machine_path(box).read_text())["filesystem"]["read"] == [
        f"{box.ws.parent}/data", f"{box.ws}/a$$b", f"{box.ws}/a$$b/c/d"]
    assert box.execgate("policy", "rm", "read", "../data").returncode == 0


def test_a_path_in_brackets_is_kept_as_typed(box):
    assert box.execgate("policy", "deny", "read", "[id]", "[a,b]").returncode == 0
    written = (box.home / ".config/execgate/policy.json").read_text()
    assert f'["{box.ws}/[id]", "{box.ws}/[a,b]"]' in written


def test_ports_are_added_listed_and_removed(box):
    assert box.execgate("policy", "allow", "listen", "3000,8080").returncode == 0
    assert "from 1 to 65535" in box.execgate("policy", "allow", "listen", "http").stderr
    assert box.execgate("policy", "rm", "listen", "8080").returncode == 0
    listed = json.loads(box.execgate("policy", "ls", "--json", "--policy", '{"view": "private"}').stdout)
    assert [rule["rule"] for rule in listed if rule["key"] in ("allowListen", "view")] == ["3000", "private"]


def test_lint_of_the_machine_policy_counts_each_rule_once(box):
    path = box.execgate("policy", "allow", "network", "a.test").stdout.split()[-1]
    assert box.execgate("policy", "lint", path).stdout == "ok\n"


def test_a_pattern_for_any_depth_holds_in_every_workspace(box):
    assert box.execgate("policy", "deny", "read", "**/.env").returncode == 0
    result = box.run("cat .env", cwd=box.home / "other-project")
    assert (result.returncode, result.stdout) == (0, "")


def test_a_path_is_removed_after_the_shell_has_expanded_its_tilde(box):
    assert box.execgate("policy", "allow", "read", "~/notes").returncode == 0
    assert box.execgate("policy", "rm", "read", str(box.home / "notes")).returncode == 0
    assert "notes" not in box.execgate("policy", "ls").stdout
