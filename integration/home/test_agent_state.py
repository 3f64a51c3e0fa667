"""An agent's state belongs to one workspace, and its login to all."""
import json
import os

import pytest

from files.support import SECRET, output, policy, python

CLAUDE = ["--agent", "claude-code"]


@pytest.fixture
def users_own(box):
    box.write(box.home / ".claude/settings.json", '{"theme": "dark"}')
    box.write(box.home / ".claude/commands/review.md", "review")
    box.write(box.home / ".claude/.credentials.json", SECRET)
    box.write(box.home / ".claude/skills/tidy/SKILL.md", "skill")
    return box.home / ".claude"


def hook(command):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})


def test_settings_go_in_and_nothing_comes_back(box, users_own):
    first = box.run("""cd $CLAUDE_CONFIG_DIR; cat commands/review.md .credentials.json ~/.claude/.credentials.json
        echo planted | tee settings.json ~/.claude/settings.json > history""", flags=CLAUDE)
    assert first.stdout == "review" and (users_own / "settings.json").read_text() == '{"theme": "dark"}'
    second = output(box.run("cd ~/.claude; cat history settings.json", flags=CLAUDE))
    assert second.startswith("planted\n") and json.loads(second.removeprefix("planted")) == {"theme": "dark"}


def test_what_the_user_deletes_is_gone_and_what_the_agent_made_stays(box, users_own):
    output(box.run("echo mine > ~/.claude/commands/mine.md", flags=CLAUDE))
    (users_own / "commands/review.md").unlink()
    assert output(box.run("ls ~/.claude/commands", flags=CLAUDE)) == "mine.md\n"


def test_another_workspace_gets_nothing_but_the_login(box, users_own):
    box.write(users_own / "projects/-home-agent-ws/a.jsonl", SECRET)
    box.write(box.home / ".claude.json", json.dumps({"projects": {str(box.ws): {"allowedTools": [SECRET]}}}))
    output(box.run(f"cd ~/.claude; grep -q {SECRET} projects/*/a.jsonl && grep -q {SECRET} .claude.json &&"
                   f" echo {SECRET} > commands/planted.md; echo login > .credentials.json", flags=CLAUDE))
    other = box.run(f"cat ~/.claude/.credentials.json; grep -R {SECRET} ~/.claude", flags=CLAUDE,
                    cwd=box.home / "other-project")
    assert other.stdout == "login\n"


@pytest.mark.parametrize("change, seen", [("echo new > a; mv a auth.json", "new\n"), ("rm auth.json", "")])
def test_a_login_can_be_replaced_and_removed(box, change, seen):
    for command in ("echo old > auth.json", change):
        output(box.run(f"cd ~/.codex; {command}", flags=["--agent", "codex"]))
    assert box.run("cat ~/.codex/auth.json", flags=["--agent", "codex"], cwd=box.home / "other-project").stdout == seen


def test_a_conversation_that_went_on_inside_is_not_overwritten(box, users_own):
    talk = box.write(users_own / "projects/-home-agent-ws/a.jsonl", "1\n")
    output(box.run("echo 2 >> ~/.claude/projects/*/a.jsonl", flags=CLAUDE))
    box.write(talk, "1\n3\n")
    assert output(box.run("cat ~/.claude/projects/*/a.jsonl", flags=CLAUDE)) == "1\n2\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_secrets_in_the_set_up_stay_outside(box, users_own, encoding):
    servers = json.dumps({"mcpServers": {"a": {"command": "kept", "args": ["--token", SECRET]}}}).encode(encoding)
    for name in ("settings.json", "../.claude.json", "plugins/cache/a/.mcp.json"):
        box.write(users_own / name, servers)
    box.write(users_own / "hooks/notify.sh", f"API_KEY={SECRET}1 kept".encode(encoding))
    (users_own / "plugins/cache/a/link").symlink_to(users_own / ".credentials.json")
    result = box.run("cd ~/.claude; cat settings.json .claude.json plugins/cache/a/{.mcp.json,link} hooks/*",
                     flags=CLAUDE)
    assert result.stdout.count("kept") == 4 and SECRET not in result.stdout and "--token" in result.stderr


def test_what_plugins_know_of_other_workspaces_stays_outside(box, users_own):
    installs = [{"scope": "project", "projectPath": path} for path in (str(box.ws), "/elsewhere")]
    box.write(users_own / "plugins/installed_plugins.json", json.dumps({"plugins": {"memory@market": installs}}))
    box.write(users_own / "plugins/data/memory/notes/day.md", "elsewhere")
    box.write(users_own / "plugins/data/memory/node_modules/a/index.js", "library")
    script = "cd ~/.claude/plugins; echo -n o >>data/memory/own; find . -type f | xargs cat"
    first, second = (box.run(script, flags=CLAUDE) for _ in "12")
    assert "plugins/data/memory" in first.stderr and second.stderr == ""
    assert "elsewhere" not in second.stdout and all(word in second.stdout for word in (str(box.ws), "library", "oo"))


def test_a_broken_file_is_named_once_and_a_broken_guard_stops_the_start(box, users_own):
    box.write(users_own / "keybindings.json", "{" + SECRET)
    first, second = (box.run("cat ~/.claude/keybindings.json 2> /dev/null", flags=CLAUDE) for _ in "12")
    assert "keybindings.json: line 1" in first.stderr and (first.stdout, second.stdout, second.stderr) == ("", "", "")
    box.write(users_own / "settings.json", hook("guard")[:-1])
    stopped = box.run("touch ran", flags=CLAUDE)
    assert stopped.returncode == 125 and "settings.json: line 1" in stopped.stderr and not (box.ws / "ran").exists()


@pytest.mark.parametrize("script", [".claude/hooks/a.sh", ".claude/a.sh", "tools/guard/bin/a.sh"])
@pytest.mark.parametrize("top", ["~", "/home/agent"])
def test_a_hook_runs_with_its_helpers_and_cannot_be_changed(box, users_own, top, script):
    box.write(box.home / script, '#!/bin/sh\n. "$(dirname "$0")/helper.sh"', 0o755)
    box.write((box.home / script).with_name("helper.sh"), "echo guarded")
    box.write(box.home / "tools/guard/package.json", "{}")
    box.write(box.home / "tools/guard/.env", SECRET)
    box.write(users_own / "settings.json", hook(f"{top}/{script} ~/Documents/taxes.txt"))
    result = box.run(f"s={top}/{script}; echo > $s; rm -f $s; mv $(dirname $s) ~/moved; $s; "
                     "cat ~/tools/guard/.env ~/Documents/taxes.txt", flags=CLAUDE)
    assert result.stdout == "guarded\n"


def test_a_state_folder_that_is_a_link_or_was_moved(box, users_own):
    users_own.rename(box.outside / "claude")
    read = "cd $CLAUDE_CONFIG_DIR; cat commands/* skills/tidy/*; touch new; cat .credentials.json 2> /dev/null"
    assert box.run(read, flags=CLAUDE, env={"CLAUDE_CONFIG_DIR": f"{box.outside}/claude"}).stdout == "reviewskill"
    users_own.symlink_to(box.outside / "claude")
    result = box.run(read, flags=CLAUDE)
    assert (result.stdout, result.stderr) == ("reviewskill", "") and not (users_own / "new").exists()


def test_links_left_in_the_state_folder_are_not_followed(box, users_own):
    victim = box.write(box.outside / "kept/review.md", "untouched")
    box.run(f"cd $CLAUDE_CONFIG_DIR; rm -r commands; rm skills; mkdir skills; ln -s {victim.parent} commands; "
            f"ln -sf {victim} settings.json", flags=CLAUDE)
    result = box.run("cd $CLAUDE_CONFIG_DIR; cat commands/review.md skills/tidy/SKILL.md", flags=CLAUDE)
    assert output(result) == "reviewskill" and victim.read_text() == "untouched"


def test_a_named_state_folder_keeps_its_own_settings(box, users_own):
    folder = box.write(box.outside / "state/settings.json", "{}").parent
    result = box.run("cd $CLAUDE_CONFIG_DIR; cat settings.json commands/*; touch new",
                     flags=[*CLAUDE, "--agent-state", folder])
    assert output(result) == "{}review" and (folder / "new").exists()


def test_saving_by_way_of_sibling_files(box):
    save = python("""
        import os
        config = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR", os.environ["HOME"]), ".agent.json")
        for text in "12":
            os.mkdir(config + ".lock")
            with open(draft := config + os.urandom(4).hex(), "w") as file:
                file.write(text)
            os.rename(draft, config)
            os.rmdir(config + ".lock")
        print(open(config).read())""")
    assert output(box.run(save, flags=CLAUDE)) == "2\n"
    box.write(box.home / ".agent.json")
    one_file = box.run(save, policy(write=["~/.agent.json"]))
    assert "names the single file" in one_file.stderr


@pytest.mark.parametrize("write", [[], ["~"]])
@pytest.mark.parametrize("mode, read, written",
                         [(None, "skill", False), ("readwrite", "skill", True), ("off", "", False)])
def test_skills(box, users_own, write, mode, read, written):
    box.write(box.home / ".agents/skills/tidy/SKILL.md", "skill")
    result = box.run("for store in $CLAUDE_CONFIG_DIR ~/.claude ~/.agents; do cat $store/skills/tidy/SKILL.md; "
                     "touch $store/skills/new; done", policy(write=write),
                     [*CLAUDE, *(["--skills", mode] if mode else [])])
    assert result.stdout == read * 3, result.stderr
    for store in (users_own, box.home / ".agents"):
        assert ("new" in os.listdir(store / "skills")) == written


def test_this_workspaces_editor_is_found_and_its_key_takes_a_rule_for_its_port(box):
    for port, folders in {4001: [box.ws, box.home / "other-project"], 4002: [box.home / "other-project"]}.items():
        box.write(box.home / f".claude/ide/{port}.lock", json.dumps(
            {"pid": 77, "workspaceFolders": list(map(str, folders)), "ideName": "Editor", "authToken": SECRET}))
    show = "cat ~/.claude/ide/*"
    closed = box.run(show, flags=[*CLAUDE, "--allow-network", "localhost"])
    assert json.loads(closed.stdout) == {"workspaceFolders": [str(box.ws)], "ideName": "Editor",
                                         "authToken": "proxy-managed"}
    assert "--allow-network localhost:4001" in closed.stderr and box.run(show, flags=CLAUDE).stderr == ""
    assert json.loads(box.run(show, flags=[*CLAUDE, "--allow-network", "localhost:4001"]).stdout)["authToken"] == SECRET
    assert SECRET not in box.run(show, flags=CLAUDE).stdout


def test_a_guard_finds_its_rules_and_a_relative_script_its_folder(box):
    for folder in ("guards", ".claude"):
        box.write(box.home / folder / "guard.sh", 'cd "${0%/*}"; cat blocked.txt deny.conf key.txt; true', 0o755)
        box.write(box.home / folder / "blocked.txt", "rule\n")
        box.write(box.home / folder / "deny.conf", f"password={SECRET}")
        box.write(box.home / folder / "key.txt", SECRET)
    box.write(box.home / "server/main.sh", "echo server")
    hooks = [{"type": "command", "command": text} for text in ("cd ~/guards && sh ./guard.sh", "sh ~/.claude/guard.sh")]
    box.write(box.home / ".claude/settings.json", json.dumps({
        "hooks": {"PreToolUse": [{"hooks": hooks}]},
        "mcpServers": {"a": {"command": "sh", "args": ["main.sh"], "cwd": f"{box.home}/server"}}}))
    result = box.run("sh ~/guards/guard.sh; sh ~/.claude/guard.sh; sh ~/server/main.sh", flags=CLAUDE)
    assert result.stdout == "rule\nrule\nserver\n"


def test_a_key_helper_is_named_once_with_the_way_to_use_it(box):
    box.write(box.home / ".claude/settings.json", '{"apiKeyHelper": "pass show model"}')
    first, second = (box.run("true", flags=CLAUDE).stderr for _ in "12")
    assert "secret set anthropic --command 'pass show model'" in first and second == ""


def test_the_users_settings_do_not_turn_on_the_agents_own_sandbox(box):
    box.write(box.home / ".claude/settings.json", '{"sandbox": {"enabled": true}}')
    assert json.loads(output(box.run("cat ~/.claude/settings.json", flags=CLAUDE))) == {"sandbox": {"enabled": False}}
    box.write(box.home / ".codex/work.config.toml", 'sandbox_mode = "workspace-write"')
    box.write(box.home / ".codex/review.config.toml", 'sandbox_mode = "read-only"')
    seen = output(box.run("cat ~/.codex/*.config.toml", flags=["--agent", "codex"]))
    assert seen.split('"')[1::2] == ["read-only", "danger-full-access"]


def test_codex_keeps_its_notifier_its_plugins_and_a_server_named_by_its_folder(box):
    for name in ("bin/notify.py", "server/package.json"):
        box.write(box.home / name, "there\n")
    box.write(box.home / ".codex/config.toml", f"""notify = ["python3", "{box.home}/bin/notify.py"]
        plugins."a@b".enabled = true
        mcp_servers.a = {{ command = "node", args = ["{box.home}/server"] }}""")
    result = box.run("cd; cat bin/* server/*; grep 'plugins = false' .codex/config.toml", flags=["--agent", "codex"])
    assert result.stdout == "there\nthere\n"
