"""What release 0.1.0 stored still opens, and the commands in its manual still work."""
import json
import os
from pathlib import Path

import pytest

from credentials.conftest import certificates, internet, service  # noqa: F401 (fixtures)
from credentials.service import policy
from harness import USER, wait_for

STORED = json.loads((Path(__file__).parent / "stored-0.1.0.json").read_text())
ASKING = {"default": "allow", "commands": {"ask": ["touch *"]}, "capabilities": {"network": "ask"}}
any_view = pytest.mark.only(setting="laptop", reason="it is read in the same way in any view")


@pytest.fixture(autouse=True)
def stored(box):
    for name, entry in STORED.items():
        path = box.home / name
        if "link" in entry:
            path.symlink_to(entry["link"])
        elif "text" in entry:
            box.write(path, entry["text"], int(entry["mode"], 8))
        else:
            path.mkdir(int(entry["mode"], 8))
        os.chown(path, USER, USER, follow_symlinks=False)


@any_view
@pytest.mark.parametrize("name, decisions", [
    ("deny-all", "deny deny deny"), ("allow-all", "allow allow allow"), ("balanced", "allow ask deny"),
    ("learned", "allow ask ask"), ("example", "ask ask deny")])
def test_policies(box, name, decisions):
    results = [box.execgate("check", "--policy", f"{name}.json", "--", *command.split())
               for command in ("uname -a", "git push --force", "sudo id")]
    assert " ".join(result.stdout.split()[0] for result in results) == decisions


@any_view
def test_the_machine_policy_holds_and_can_be_edited(box):
    assert box.execgate("policy", "allow", "network", "b.test").returncode == 0
    assert [box.execgate("check", *what).returncode for what in (
        ["--host", "a.example.com:443"], ["--host", "b.test:443"], ["--", "rm", "-rf", "made"])] == [0, 0, 1]


@any_view
def test_approvals(box):
    box.run("touch approved; touch other; curl -sm 1 http://a.test; true", ASKING)
    assert [(record["target"], record["scope"]) for record in box.audit(by="approver")] == [
        ("touch approved", "always"), ("a.test:80", "always")]
    assert box.execgate("policy", "rm", "approval", "execgate:command:touch approved").returncode == 0
    listing = box.execgate("policy", "ls").stdout
    assert "a.test:80" in listing and "touch approved" not in listing


@any_view
def test_trust_records(box):
    assert box.run("true", flags=["--policy", "steady.json"]).returncode == 0
    refused = box.run("true", flags=["--policy", "loosened.json"])
    assert refused.returncode == 125 and '- commands.deny: "mkfifo *"' in refused.stderr
    assert box.execgate("policy", "trust", "loosened.json").returncode == 0
    assert box.run("true", flags=["--policy", "loosened.json"]).returncode == 0


@any_view
def test_secrets(box, service):  # noqa: F811
    del box.env["DEPLOY_TOKEN"]
    assert box.bare("echo made-up-key | execgate secret set anthropic").returncode == 0
    result = box.run('curl https://api.test/ --oauth2-bearer "$DEPLOY_TOKEN";'
                     'curl https://api.github.com/ --oauth2-bearer "$GH_TOKEN"', policy())
    assert service.values() == ["Bearer made-up=deploy-token", "Bearer made-up-github-token"], result.stderr


@any_view
def test_audit_logs(box):
    logs = sorted((box.home / ".local/state/execgate/audit").iterdir())
    for log in logs:
        assert box.execgate("log", "--json", log).stdout == log.read_text()
    assert 'rm -rf made  (rule "rm -rf *")' in box.execgate("log", "--denied").stdout
    assert "b.test:80" in box.execgate("log", "--hosts").stdout
    assert box.execgate("policy", "test", *logs).stdout.startswith("0 of ")
    assert box.run("true").returncode == 0 and all(log.exists() for log in logs)


def test_an_agents_state_and_caches(box):
    script = "cd $CLAUDE_CONFIG_DIR; cat projects/*/*.jsonl commands/mine.md ${XDG_CACHE_HOME:-~/.cache}/tool/file"
    assert box.run(script, flags=["--agent", "claude-code"]).stdout == "conversation\ncommand\ncached\n"


# Each line: its exit status, the command as that manual has it, and what it prints.
DOCUMENTED = r"""
0 | execgate run -- claude | started
0 | execgate run --policy example.json -- claude | started
0 | execgate run --allow-network '*.example.com' --deny-network ads.example.com -- claude | started
0 | EXECGATE_POLICY='{"default": "allow"}' execgate run --no-prompt --ask-timeout 0 -- claude | started
0 | execgate run --agent codex --agent-state ../../outside/state --skills off --workspace . -- pwd | /ws
0 | ANTHROPIC_API_KEY=made-up execgate run -- sh -c 'echo $ANTHROPIC_API_KEY' | proxy-managed
0 | execgate run --env A_TOKEN=passed --audit run.jsonl -- printenv A_TOKEN | passed
0 | execgate run --no-filesystem --audit - -- true | "by":"root"
0 | execgate run --backend preload -- echo weaker | weaker
126 | execgate run -- rm -rf made | denied: rm -rf made
0 | execgate log | made
127 | execgate run -- no-such-program | not found
1 | execgate check --policy example.json -- rm build -fr | rule     rm -rf *
2 | execgate check --policy example.json --host git.example.org:22 | ask git.example.org:22
0 | execgate check --json --write made/file | "decision":"allow"
0 | execgate log run.jsonl | printenv A_TOKEN
0 | execgate log --json - < run.jsonl | "target":"printenv A_TOKEN"
0 | execgate learn --output policy.json -- claude -p "Run the tests" && cat policy.json | "default"
1 | execgate policy test run.jsonl --policy '{"commands": {"deny": ["printenv *"]}}' | allow -> deny
0 | execgate policy lint steady.json | ok
1 | execgate policy lint --organisation deny-all.json | users can add their own
0 | execgate policy ls --agent claude-code --json | api.anthropic.com
0 | execgate policy allow command 'make *' && execgate policy deny network ads.example.com | ads
0 | execgate policy allow read ~/Documents && execgate policy deny read ~/Documents/taxes.txt | taxes
0 | execgate policy allow write ~/.cache && execgate policy allow udp time.example.com:123 | time
0 | execgate policy allow socket /run/a.sock && execgate policy ls | /run/a.sock
0 | execgate policy rm command 'make *' && ! execgate policy ls | grep make && echo removed | removed
0 | execgate policy export claude-code | Bash(rm -rf
0 | execgate policy export codex | "forbidden"
0 | execgate policy export grok-build --policy allow-all.json | --
0 | execgate policy init balanced --force && execgate check -- git status | allow git status
0 | echo made-up | execgate secret set claude-subscription && execgate secret ls | claude-subscription
0 | execgate secret rm github && ! execgate secret ls | grep github && echo removed | removed
0 | execgate doctor | seccomp
"""


def test_documented_commands(box):
    box.install("claude", "#!/bin/sh\necho started\n")
    failures = []
    for line in DOCUMENTED.strip().splitlines():
        status, _, rest = line.partition(" | ")
        command, _, printed = rest.rpartition(" | ")
        result = box.bare(command, stderr=-2)
        if result.returncode != int(status) or printed not in result.stdout:
            failures.append((command, result.returncode, result.stdout))
    assert not failures


@any_view
def test_documented_answers(box):
    run = box.start("touch first; touch first; curl -s https://example.test", ASKING)

    def pending():
        return [asked["approvalId"] for asked in json.loads(box.execgate("pending", "--json").stdout)]
    wait_for(lambda: pending() == ["execgate:command:touch first"])
    assert box.execgate("approve", "execgate:command:touch first", "--scope", "run").returncode == 0
    wait_for(lambda: pending() == ["execgate:network:example.test:443"])
    assert box.execgate("reject", "execgate:network:example.test:443", "--reason", "Use the mirror.").returncode == 0
    assert "Use the mirror." in box.finish(run).stderr and (box.ws / "first").exists()
