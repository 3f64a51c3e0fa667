"""An agent's own permission rules, as a policy."""
import json

import pytest


def imported(box, *words):
    result = box.execgate("policy", "import", *words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def decision(box, policy, *words):
    return box.execgate("check", "--policy", box.policy_file(policy), *words).stdout.split()[0]


def test_claude_codes_rules(box):
    box.write(box.home / ".claude/settings.json", "\ufeff" + json.dumps({"permissions": {
        "allow": ["Bash(npm run test:*)", "Bash(git status)", "Bash(cd:*)", "WebFetch(domain:*.docs.test)", "WebFetch",
                  "Read(~/notes/**)", "Read(//**)", "Edit(src/**)", "mcp__a__b", "Bash(echo 'open)"],
        "ask": ["Bash(git push *)"],
        "deny": ["Bash(touch:*)", "Read(./secrets/**)", "Edit(./lock)", "WebFetch(domain:ads.test)"],
        "additionalDirectories": ["../$lib"], "defaultMode": "acceptEdits"}}))
    box.write(".claude/settings.json", '{"permissions": {"allow": ["Bash"]}}')
    policy, warnings = imported(box, "claude-code")
    assert policy == {
        "commands": {"allow": ["npm run test *", "git status", "cd *"], "ask": ["git push *"], "deny": ["touch *"]},
        "capabilities": {"fileWrite": "allow", "network": "ask"}, "default": "ask",
        "allowNetwork": ["**.docs.test"], "denyNetwork": ["ads.test"],
        "filesystem": {"read": ["~/notes"], "write": ["../$$lib"], "hide": ["secrets"]}}
    for rule in ("WebFetch", "Read(//**)", "mcp__a__b", "Bash(echo 'open)", "Edit(./lock)"):
        assert f'"{rule}": skipped' in warnings
    assert "shell builtin" in warnings and '"Read(~/notes/**)": is wider' in warnings
    assert "npm run test" not in warnings
    box.run("touch m", policy)
    assert box.audit(decision="deny", rule="touch *") and not (box.ws / "m").exists()
    assert imported(box, "claude-code", ".claude/settings.json")[0]["default"] == "allow"


def test_an_export_comes_back(box):
    commands = {"allow": ["make *", "pnpm test:*"], "ask": ["git push *"], "deny": ["sudo *"]}
    path = box.policy_file({"commands": commands, "default": "ask"})
    box.write("a.json", box.execgate("policy", "export", "claude-code", "--policy", path).stdout)
    assert imported(box, "claude-code", "a.json")[0]["commands"] == commands


def test_codexs_rules(box):
    box.write(box.home / ".codex/config.toml", """profile = "work"
        profiles.work.approval_policy = "untrusted"
        sandbox_workspace_write = { network_access = true, writable_roots = ["/srv/data"] }""")
    box.write(box.home / ".codex/rules/default.rules", """# Mine.\r
        prefix_rule(pattern=["ls", "a*b"], decision="allow")
        prefix_rule(
            pattern = ['git', ["push", "fetch"],],  # either
            decision = "forbidden", justification = "Ask \\"me\\".", match = [["git", "push"], "git fetch"],
        )
        prefix_rule(["make"], "prompt")
        network_rule(host="a.test", protocol="https", decision="deny")""")
    policy, warnings = imported(box, "codex")
    assert policy["commands"]["deny"][1] == {"match": "git fetch *", "reason": 'Ask "me".'}
    assert (policy["default"], policy["capabilities"]["network"]) == ("ask", "allow")
    assert (policy["filesystem"], policy["denyNetwork"]) == ({"write": ["/srv/data"]}, ["a.test"])
    lines = ("ls a*b c", "ls acb", "git push a", "make a")
    assert [decision(box, policy, *line.split()) for line in lines] == ["allow", "ask", "deny", "ask"]
    assert '"ls a*b": is narrower' in warnings


@pytest.mark.parametrize("agent, name, text, cause", [
    ("codex", "a.rules", 'prefix_rule(["a"])\nfor name in NAMES:\n  prefix_rule([name])', "a.rules: line 2"),
    ("codex", "a.rules", 'prefix_rule(["a"], decision="never")', "unknown decision"),
    ("codex", "a.rules", "prefix_rule(" + "[" * 100_000, "line 1"),
    ("codex", "a.rules", "prefix_rule([" + '["a", "b"],' * 40 + "])", "combinations"),
    ("claude-code", "a.json", '{"permissions": {"deny": "Bash"}}', "list of strings"),
    ("claude-code", "a.json", '{"permissions": ', "a.json"),
], ids=range(6))
def test_what_is_not_understood_whole_gives_no_policy(box, agent, name, text, cause):
    result = box.execgate("policy", "import", agent, box.write(name, text))
    assert (result.returncode, result.stdout) == (125, "") and cause in result.stderr
