"""What release 0.1.0 kept for sandboxes is carried over."""
import json
import shutil

import pytest

from files.support import SECRET, output

SESSIONS = {name: f"0000000{number}-0000-4000-8000-000000000000" for number, name in enumerate(("ws", "other-project"))}


@pytest.fixture
def stored(box):
    """The folder as 0.1.0 left it after runs in two workspaces, whose names there end in the same hash as now."""
    top = box.home / ".local/state/execgate-sandbox"
    for name in SESSIONS:
        output(box.run("true", cwd=box.home / name))
    for home in (top / "homes").iterdir():
        box.write(top / "caches" / home.name / "npm/_cacache/a", home.name.rpartition("-")[0])
    for name in ("homes", "records"):
        shutil.rmtree(top / name)
    return top


def compact(value):
    return json.dumps(value, separators=(",", ":")) + "\n"


def test_caches(box, stored):
    assert output(box.run("cat ~/.npm/_cacache/a")) == "ws"
    box.write(box.home / ".npm/_cacache/b", " user")
    assert box.run("cat ~/.npm/_cacache/*").stdout == ("ws user" if box.view == "private" else "ws")


def test_claude_codes_state_is_divided_and_its_login_is_shared(box, stored):
    old = stored / "agents/claude-code"
    for name, session in SESSIONS.items():
        box.write(old / f"projects/-home-agent-{name}/{session}.jsonl", f"talk-{name}\n")
        box.write(old / f"file-history/{session}/a", f"edit-{name}\n")
    box.write(old / "history.jsonl", "".join(compact({"a": f"typed-{name}", "project": f"{box.home}/{name}"})
                                             for name in SESSIONS))
    box.write(old / ".claude.json", json.dumps({
        "mcpServers": {"a": {"env": {"TOKEN": SECRET}}},
        "projects": {f"{box.home}/{name}": {"a": f"noted-{name}"} for name in SESSIONS}}))
    box.write(old / "commands/mine.md", "made-inside\n")
    box.write(old / ".credentials.json", "old-login\n")
    box.write(box.home / "new/a")
    for name in (*SESSIONS, "new"):
        seen = box.run(f"grep -RohE '(talk|edit|typed|noted|made|old)-[a-z-]+|{SECRET}' $CLAUDE_CONFIG_DIR",
                       flags=["--agent", "claude-code"], cwd=box.home / name)
        own = {f"{kind}-{name}" for kind in ("talk", "edit", "typed", "noted")} | {"made-inside"}
        assert set(seen.stdout.split()) == {"old-login"} | (own if name in SESSIONS else set())


def test_codexs_and_geminis_conversations_go_to_their_workspaces(box, stored):
    for name, session in SESSIONS.items():
        box.write(stored / f"agents/codex/sessions/2026/01/02/rollout-1-{session}.jsonl",
                  compact({"payload": {"cwd": f"{box.home}/{name}"}}) + f"talk-{name}")
        box.write(stored / f"agents/gemini/.gemini/tmp/{name}/.project_root", f"{box.home}/{name}")
        box.write(stored / f"agents/gemini/.gemini/tmp/{name}/chats/a.json", f"talk-{name}")
    for agent in ("codex", "gemini"):
        assert output(box.run(f"grep -roh 'talk-.*' ~/.{agent}", flags=["--agent", agent])) == "talk-ws\n"


def test_opencodes_database_cannot_be_divided_and_still_opens(box, stored):
    old = stored / "agents/opencode"
    box.write(old / "XDG_DATA_HOME/opencode/opencode.db", "all")
    read, flags = "cat $XDG_DATA_HOME/opencode/opencode.db", ["--agent", "opencode", "--allow-network", "a.test"]
    first = box.run(read, flags=flags)
    assert first.stdout == "" and f"--agent-state {old}" in first.stderr
    assert output(box.run(read, flags=[*flags, "--agent-state", old])) == "all"
