"""`policy export`, loaded in the real agents, which run here without execgate."""
import json
import os
import shlex

import pytest

from agents.mock_model import MockModel
from agents.real_agents import PROMPT, set_up
from harness import EXAMPLE_POLICY


def export(box, agent, policy):
    result = box.execgate("policy", "export", agent, "--policy", box.policy_file(policy))
    assert result.returncode == 0, result.stderr
    return result


def run_claude(box, policy, commands, folder="."):
    settings = box.write(box.outside / "settings.json", export(box, "claude-code", policy).stdout)
    with MockModel(box.ws, commands) as model:
        set_up("claude", box, model)
        result = box.bare(["claude", "--settings", settings, "-p", PROMPT], cwd=box.ws / folder)
    assert result.returncode == 0, result.stderr
    assert [line for line in result.stderr.splitlines() if "already matches as a * wildcard" not in line] == []
    return model.shown


def test_claude_code_obeys_denies_asks_and_hidden_paths(box):
    box.write("private/key", "unseen")
    policy = {"default": "allow", "filesystem": {"hide": ["private"]},
              "commands": {"ask": ["mkdir asked"], "deny": ["touch *", "mkdir x:*"]}}
    shown = run_claude(box, policy, ["touch denied", "mkdir asked", "mkdir x:y", "cat private/key", "mkdir made"])
    assert sorted(os.listdir(box.ws)) == ["made", "note.txt", "private"]
    assert "unseen" not in shown["cat private/key"]


def test_claude_code_keeps_a_path_hidden_when_it_starts_in_a_subfolder(box):
    names = ["key", "a (b)", "[id]"]
    for name in [*names, "i"]:
        box.write(f"sub/private/{name}", "seen")
    policy = {"default": "allow", "filesystem": {"hide": [f"sub/private/{name}" for name in names]}}
    shown = run_claude(box, policy, [f"cat 'private/{name}'" for name in [*names, "i"]], "sub")
    assert [command for command, output in shown.items() if "seen" in output] == ["cat 'private/i'"]


def test_claude_code_may_write_one_folder_and_not_all_of_its_name(box):
    box.write("build/old")
    box.write("src/build/old")
    policy = {"default": "ask", "commands": {"allow": ["echo *"]}, "filesystem": {"write": ["build"]}}
    run_claude(box, policy, ["echo a > build/new", "echo a > src/build/new"])
    assert list(box.ws.glob("**/new")) == [box.ws / "build/new"]


@pytest.mark.parametrize("default", ["ask", "deny"])
def test_claude_code_runs_only_what_is_allowed(box, default):
    box.install("tool", '#!/bin/sh\ntouch "ran-$1"\n')
    policy = {"default": default, "commands": {"allow": ["build", "tool b *"]}, "scripts": {"build": "tool a"}}
    run_claude(box, policy, ["tool a", "tool b", "tool c"])
    assert sorted(os.listdir(box.ws)) == ["ran-a", "ran-b"]


def test_codex_loads_the_rules_and_the_flags(box):
    policy = {"default": "allow", "commands": {"allow": ["mkdir *"], "ask": ["git push *"],
                                               "deny": [{"match": "touch *", "reason": 'Say "no" \\ \U0001f6ab'}]}}
    rules = box.write(box.home / ".codex/rules/execgate.rules", export(box, "codex", policy).stdout)
    with MockModel(box.ws, ["touch denied", "mkdir made"]) as model:
        set_up("codex", box, model)
        start = shlex.split(rules.read_text().splitlines()[1].lstrip("#"))
        result = box.bare([*start, "exec", "--skip-git-repo-check", PROMPT])
    assert result.returncode == 0, result.stderr
    assert (box.ws / "made").is_dir() and not (box.ws / "denied").exists()
    assert "Say" in model.shown["touch denied"]
    check = box.bare(["codex", "execpolicy", "check", "--rules", rules, "git", "push", "origin"])
    assert json.loads(check.stdout)["decision"] == "prompt"


@pytest.mark.parametrize("agent", ["claude-code", "codex", "grok-build"])
def test_what_cannot_be_expressed_is_a_warning(box, agent):
    result = export(box, agent, {**EXAMPLE_POLICY, "allowUdp": ["time.test:123"]})
    assert 'allowUdp "time.test:123": skipped' in result.stderr and '"rm -rf *"' in result.stderr
    assert result.stdout and "time.test" not in result.stdout
