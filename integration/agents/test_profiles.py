"""What a profile adds, beside housekeeping."""
import json
import os
import re

import pytest

from agents.mock_model import MockModel
from agents.real_agents import set_up

# Starts a hook as Claude Code does, after writing it into the sandbox's own settings.
STAND_IN = """#!/bin/sh
echo "$SETTINGS" > "$CLAUDE_CONFIG_DIR/settings.json"
sh -c 'touch hooked'
"""


def test_only_a_hook_of_the_users_own_settings_is_housekeeping(box):
    box.install("claude", STAND_IN)
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}})
    box.env["SETTINGS"] = settings
    box.write(".claude/settings.json", settings)
    policy = {"capabilities": {"fileWrite": "allow"}}
    for _ in range(2):
        box.run(["claude"], policy)
    assert len(box.audit(asked=True, target="touch hooked")) == 2 and not (box.ws / "hooked").exists()
    box.write(box.home / ".claude/settings.json", settings)
    box.run(["claude"], {**policy, "commands": {"deny": ["touch *"]}})
    assert not (box.ws / "hooked").exists()
    box.run(["claude"], policy)
    assert (box.ws / "hooked").exists()


def test_broken_settings_are_reported_and_the_run_goes_on(box):
    box.install("codex", "#!/bin/sh\necho \"$@\"\n")
    box.write(box.home / ".codex/config.toml", "a = 1\n[broken")
    result = box.run(["codex", "as", "typed"])
    assert result.stdout == "as typed\n" and "config.toml: line 2" in result.stderr


def test_codex_starts_no_daemon_on_a_terminal(box):
    with MockModel(box.ws) as model:
        set_up("codex", box, model)
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal):
        result = box.run(["codex", "features", "list"], flags=["--no-prompt"], stdin=terminal)
    assert re.search(r"^daemon_auto_start .* false$", result.stdout, re.MULTILINE), result.stderr


@pytest.mark.parametrize("agent, name, text", [
    ("claude-code", ".claude/settings.json",
     '{"env": {"ANTHROPIC_BASE_URL": "https://gateway.test", "ANTHROPIC_AUTH_TOKEN": "made-up-key"}}'),
    ("codex", ".codex/config.toml", 'model_provider = "a"\n[model_providers.a]\nbase_url = "https://gateway.test/v1"\n'
                                    'experimental_bearer_token = "made-up-key"'),
    ("gemini", ".gemini/.env", "GOOGLE_GEMINI_BASE_URL=https://gateway.test\nGEMINI_API_KEY='made-up-key'"),
    ("opencode", ".config/opencode/opencode.jsonc",
     '{"provider": {"a": {"options": {"baseURL": "https://gateway.test", "apiKey": "made-up-key",}}}}')])
def test_an_address_and_a_key_in_the_settings_count_unless_the_agent_can_write_them(box, agent, name, text):
    settings = box.write(box.home / name, text)
    result = box.run(f"env; cat ~/{name}", flags=["--agent", agent])
    assert "=proxy-managed" in result.stdout and "made-up-key" not in result.stdout + result.stderr
    assert "gateway.test" in box.execgate("policy", "ls", "--agent", agent).stdout
    writable = json.dumps({"filesystem": {"write": [str(settings.parent)]}})
    assert "gateway.test" not in box.execgate("policy", "ls", "--agent", agent, "--policy", writable).stdout


def test_a_profile_of_the_users_own(box):
    box.install("mine", "#!/bin/sh\ncat ~/.mine/settings.json ~/.mine/NOTES.md; echo $QUIET $MINE_HOME\n")
    box.write(box.home / ".mine/settings.json", '{"token": "made-up-key"}')
    profile = box.write(box.home / ".config/execgate/agents/mine.json", json.dumps({
        "programs": ["mine"], "modelHosts": ["model.test"], "environment": ["QUIET=yes"], "stateFolder": ".mine",
        "stateVariable": "MINE_HOME", "settings": ["*.json"], "instructions": ["NOTES.md"]}))
    shown = box.run(["mine"]).stdout
    assert re.search(r'"token": "proxy-managed".*execgate sandbox.*yes /.*/.mine$', shown, re.DOTALL), shown
    assert "model.test" in box.execgate("policy", "ls", "--agent", "mine").stdout
    box.write(profile, '{"stateFolder": ".mine",\n"settings": ["../.ssh"]}')
    assert "mine.json:2:14: settings takes" in box.run(["mine"]).stderr
