"""Has a release's own binary store one of everything, and prints that as a fixture.

Usage, as root: PYTHONPATH=integration python3 -m upgrade.record BINARY > integration/upgrade/stored-VERSION.json
"""
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from harness import EXAMPLE_POLICY, Sandbox, installed_tools, new_sandbox
from machine import enter_machine

ASKING = {"default": "allow", "commands": {"ask": ["touch *"]}, "capabilities": {"network": "ask"}}
LOCKED = {"default": "allow", "commands": {"deny": ["mkfifo *"]}}
AGENT_STATE = """cd $CLAUDE_CONFIG_DIR; mkdir -p projects/-home-agent-ws commands
echo conversation > projects/-home-agent-ws/00000000-0000-4000-8000-000000000000.jsonl; echo command > commands/mine.md
mkdir -p $XDG_CACHE_HOME/tool; echo cached > $XDG_CACHE_HOME/tool/file"""


def store_everything(box: Sandbox) -> None:
    def execgate(*args: Any, input: str = "") -> None:
        box.finish(box.spawn([box.binary, *args], stdin=-1), input=input).check_returncode()

    for preset in ("deny-all", "allow-all", "balanced"):
        execgate("policy", "init", preset, "--output", f"{preset}.json")
    execgate("learn", "--output", "learned.json", "--", "sh", "-c", "uname -a; true")
    box.write("example.json", json.dumps(EXAMPLE_POLICY))

    run = box.start("touch approved; curl -sm 1 http://a.test; true", ASKING)
    approver = box.approver()
    for _ in range(2):
        approver.answer(approver.question(), scope="always")
    box.finish(run)

    for name, edit in (("steady.json", "true"), ("loosened.json", "echo '{\"default\": \"allow\"}' > loosened.json")):
        execgate("run", "--policy", box.write(name, json.dumps(LOCKED)), "--", "sh", "-c", edit)
    execgate("run", "--agent", "claude-code", "--", "sh", "-c", AGENT_STATE)
    execgate("policy", "allow", "network", "*.example.com")
    execgate("policy", "deny", "command", "rm -rf *")
    execgate("run", "--", "sh", "-c", "mkdir made; rm -rf made; curl -s http://b.test; true")
    execgate("secret", "set", "github", input="made-up-github-token\n")
    execgate("secret", "set", "DEPLOY_TOKEN", input="made-up=deploy-token\n")


def describe(path: Path) -> dict[str, str]:
    if path.is_symlink():
        return {"link": str(path.readlink())}
    return {"mode": f"{path.stat().st_mode & 0o777:o}", **({"text": path.read_text()} if path.is_file() else {})}


with installed_tools() as tools:
    shutil.copy(sys.argv[1], tools / "execgate")
    with enter_machine() as machine, new_sandbox(machine, tools) as sandbox:
        before = set(sandbox.home.rglob("*"))
        store_everything(sandbox)
        made = sorted(set(sandbox.home.rglob("*")) - before)
        print(json.dumps({str(path.relative_to(sandbox.home)): describe(path) for path in made}, indent=1))
