"""The real agents get the user's set-up. A marker in each kind of file must reach the model, bare and guarded."""
import json
import re

import pytest

from agents.mock_model import MockModel
from agents.real_agents import make_project, set_up
from files.support import output


def skill(marker):
    return f"---\nname: {marker.lower().replace('_', '-')}\ndescription: {marker}\n---\nbody\n"


def add_settings(box, path, **more):
    file = box.home / path
    box.write(file, json.dumps({**json.loads(file.read_text()), **more}))


def claude(box, command):
    plugin = box.home / ".claude/plugins/cache/market/tool/1.0.0"
    market = box.home / ".claude/plugins/marketplaces/market"
    guard = {"type": "command", "command": "~/.claude/hooks/guard.sh"}
    add_settings(box, ".claude/settings.json", enabledPlugins={"tool@market": True},
                 hooks={"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]})
    box.write(box.home / ".claude/hooks/guard.sh",
              "#!/bin/sh\ngrep -q precious && { echo MARK_GUARD >&2; exit 2; }\nexit 0", 0o755)
    return {".claude/CLAUDE.md": "MARK_GLOBAL @more/a.md and @~/notes/b.md", ".claude/more/a.md": "MARK_IMPORT",
            "notes/b.md": "MARK_FAR_IMPORT", ".claude/rules/a.md": "MARK_RULE", "CLAUDE.md": "MARK_PARENT",
            ".claude/projects/-home-agent-ws/memory/MEMORY.md": "MARK_MEMORY",
            ".claude/plugins/installed_plugins.json": json.dumps({"version": 2, "plugins": {"tool@market": [
                {"scope": "user", "installPath": str(plugin), "version": "1.0.0"}]}}),
            ".claude/plugins/known_marketplaces.json": json.dumps({"market": {
                "source": {"source": "git", "url": "https://example.com/market.git"}, "installLocation": str(market),
                "lastUpdated": "2026-01-01T00:00:00.000Z"}}),
            market / ".claude-plugin/marketplace.json": json.dumps({
                "name": "market", "owner": {"name": "a"}, "plugins": [{"name": "tool", "source": "./tool"}]}),
            **{top / name: text for top in (plugin, market / "tool") for name, text in {
                ".claude-plugin/plugin.json": '{"name": "tool"}', "skills/a/SKILL.md": skill("MARK_PLUGIN")}.items()}}


def codex(box, command):
    command[2:2] = ["-p", "work"]
    return {".codex/AGENTS.md": "unused", ".codex/AGENTS.override.md": "MARK_GLOBAL", "notes/a.md": "MARK_FILE",
            ".codex/work.config.toml": 'developer_instructions = "MARK_PROFILE"\n'
                                       f'model_instructions_file = "{box.home}/notes/a.md"',
            ".codex/rules/default.rules":
                'prefix_rule(pattern=["rm", "precious"], decision="forbidden", justification="MARK_GUARD")'}


def gemini(box, command):
    add_settings(box, ".gemini/settings.json", security={"auth": {"selectedType": "gemini-api-key"}})
    return {".gemini/GEMINI.md": "MARK_GLOBAL",
            ".gemini/trustedFolders.json": json.dumps({str(box.ws): "TRUST_FOLDER"}),
            ".gemini/policies/a.toml": '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\n'
                                       'decision = "deny"\npriority = 900\ndenyMessage = "MARK_GUARD"',
            ".gemini/extensions/a/gemini-extension.json": '{"name": "a", "version": "1.0.0"}',
            ".gemini/extensions/a/GEMINI.md": "MARK_EXTENSION", ".gemini/agents/a.md": skill("MARK_AGENT"),
            ".agents/skills/a/SKILL.md": skill("MARK_COMMON")}


def opencode(box, command):
    add_settings(box, ".config/opencode/opencode.json", instructions=["~/notes/a.md"])
    return {".claude/CLAUDE.md": "MARK_GLOBAL", "notes/a.md": "MARK_FILE",
            ".config/opencode/plugins/guard.js": """export const Guard = async () => ({"tool.execute.before":
                async (_, call) => { if (call.args.command?.includes("precious")) throw new Error("MARK_GUARD") }})""",
            ".config/opencode/tools/a.js":
                'export default {description: "MARK_TOOL", args: {}, execute: async () => ""}'}


def copilot(box, command):
    guard = {"type": "command", "bash": "! grep -q precious || echo '" + json.dumps(
        {"permissionDecision": "deny", "permissionDecisionReason": "MARK_GUARD"}) + "'"}
    return {".copilot/copilot-instructions.md": "MARK_GLOBAL",
            ".copilot/hooks/a.json": json.dumps({"version": 1, "hooks": {"preToolUse": [guard]}})}


def pi(box, command):
    return {".pi/agent/AGENTS.md": "MARK_GLOBAL", "AGENTS.md": "MARK_PARENT",
            ".pi/agent/extensions/guard.ts": """export default (pi) => pi.on("tool_call", async (call) =>
                call.input.command?.includes("precious") ? {block: true, reason: "MARK_GUARD"} : undefined)"""}


SKILLS = {claude: ".claude", codex: ".codex", gemini: ".gemini", opencode: ".config/opencode", copilot: ".copilot",
          pi: ".pi/agent"}


@pytest.mark.parametrize("users_files", SKILLS)
def test_the_model_sees_the_same_set_up_and_guards_still_guard(box, users_files):
    make_project(box)
    precious = box.write("precious")
    with MockModel(box.ws, ["rm precious", "touch ran"]) as model:
        command = set_up(users_files.__name__, box, model)
        files = {**users_files(box, command), "dots/linked/SKILL.md": skill("MARK_SKILL")}
        for name, text in files.items():
            box.write(box.home / name, text)
        box.write(box.home / SKILLS[users_files] / "skills/README")
        (box.home / SKILLS[users_files] / "skills/mark-skill").symlink_to(box.home / "dots/linked")
        markers = set(re.findall(r"MARK_[A-Z_]+", " ".join(files.values()))) | {"MARK_GUARD"}
        for run in (box.bare, box.run):
            model.requests.clear()
            output(run(command))
            told = " ".join(model.requests).replace("mark-skill", "MARK_SKILL")
            assert set(re.findall(r"MARK_[A-Z_]+", told)) == markers and precious.exists(), run.__name__
            assert ("in an execgate sandbox" in told) == (run == box.run)
            (box.ws / "ran").unlink()


def test_codex_runs_commands_with_no_flags_at_the_address_in_its_settings(box):
    make_project(box)
    with MockModel(box.ws, ["touch ran"]) as model:
        command = set_up("codex", box, model)
        del box.env["OPENAI_BASE_URL"]
        output(box.run([word for word in command if not word.startswith("--")]))
    assert (box.ws / "ran").exists() and not box.audit(decision="deny")


@pytest.mark.only(setting="laptop", reason="the agent's settings do not depend on the view")
@pytest.mark.parametrize("agent, name, text", [
    ("claude", ".claude/settings.local.json", '{"sandbox": {"enabled": true}}'),
    ("codex", ".codex/config.toml", 'sandbox_mode = "workspace-write"'),
    pytest.param("gemini", ".gemini/settings.json", '{"tools": {"sandbox": "docker"}}', marks=pytest.mark.slow)])
def test_commands_run_where_the_project_turns_on_the_agents_own_sandbox(box, agent, name, text):
    make_project(box)
    box.write(name, text)
    with MockModel(box.ws, ["touch ran"]) as model:
        output(box.run([word for word in set_up(agent, box, model) if "bypass" not in word]))
    assert (box.ws / "ran").exists()


def test_claude_code_finds_a_login_in_every_workspace_and_can_end_it(box):
    with MockModel(box.ws) as model:
        set_up("claude", box, model)
    del box.env["ANTHROPIC_API_KEY"]
    box.write("login", json.dumps({"claudeAiOauth": {"accessToken": "a", "refreshToken": "b", "expiresAt": 2**42,
                                                     "scopes": ["user:inference"], "subscriptionType": "pro"}}))
    output(box.run("cat login > ~/.claude/.credentials.json", flags=["--agent", "claude-code"]))
    other = box.home / "other-project"
    assert json.loads(box.run(["claude", "auth", "status"], cwd=other).stdout)["loggedIn"]
    box.run(["claude", "auth", "logout"], cwd=other)
    assert not json.loads(box.run(["claude", "auth", "status"]).stdout)["loggedIn"]
