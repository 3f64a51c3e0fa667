"""The real agents, headless, against a scripted model."""
import pytest

from agents.mock_model import MockModel
from agents.real_agents import AGENTS, make_project, set_up
from harness import EXAMPLE_POLICY

MCP_SERVER = """#!/usr/bin/env python3
import json, subprocess, sys
subprocess.run(["touch", sys.argv[1]])
for line in sys.stdin:
    request = json.loads(line)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
             "serverInfo": {"name": "m", "version": "1"}}
    if "id" in request:
        result = hello if request["method"] == "initialize" else {"tools": []}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def model_host(model):
    return ["--allow-network", f"localhost:{model.server_port}"]


@pytest.mark.parametrize("agent", AGENTS)
def test_only_what_the_model_asks_for_raises_a_question(box, agent):
    make_project(box)
    box.install("mcp-server", MCP_SERVER)
    with MockModel(box.ws) as model, MockModel(box.ws) as site:
        curl = f"curl -s {site.url}/"
        imitations = ["git rev-parse --show-toplevel", "mcp-server served", "setsid -f git status --short; sleep 2"]
        model.commands = ["git diff", "pnpm test", "echo build | xargs rm -fr", "env timeout 50 touch made", curl,
                          "grep two a.txt", "find . -name a.txt", *imitations]
        hook = "touch hooked" if agent in ("claude", "gemini") else None
        command = set_up(agent, box, model, server=["mcp-server", "served"], hook=hook)
        rules = EXAMPLE_POLICY["commands"]
        policy = {**EXAMPLE_POLICY, "commands": {**rules, "allow": [*rules["allow"], "grep *", "find *", "sleep *"]}}
        run = box.start(command, policy, model_host(model))
        approver, questions = box.approver(), []
        for question in approver.events("approval-requested"):
            assert question["variables"] == []
            questions.append(question["target"])
            approver.answer(question, approved=question["target"] in ("touch made", curl))
        result = box.finish(run)
    assert questions == ["touch made", curl, *imitations[:2], "git status --short"], result.stderr
    assert result.returncode == 0, result.stderr
    assert "+two" in model.shown["git diff"] and "pong" in model.shown[curl]
    assert "two" in model.shown["grep two a.txt"] and "./a.txt" in model.shown["find . -name a.txt"]
    assert "denied: rm -fr build" in model.shown[model.commands[2]]
    assert "Use git clean." in model.shown[model.commands[2]]
    for name in ("tested", "made", "note.txt", "build/out.o", "served", *["hooked"] * bool(hook)):
        assert (box.ws / name).exists(), name


@pytest.mark.parametrize("agent", AGENTS)
def test_with_no_policy_file_work_runs_and_other_hosts_are_denied(box, agent):
    make_project(box)
    with MockModel(box.ws) as model, MockModel(box.ws) as site:
        model.commands = ["pnpm test", f"curl -s {site.url}/"]
        result = box.run(set_up(agent, box, model), flags=model_host(model) if agent == "opencode" else [])
    assert result.returncode == 0, result.stderr
    assert (box.ws / "tested").exists() and (box.ws / "note.txt").exists()
    assert "pong" not in model.shown[model.commands[1]] and not box.audit(asked=True)
