"""Sets up the real agents to talk to a MockModel, with a clean environment and a made-up key.

    with MockModel(box.ws, ["git diff"]) as model:
        box.run(set_up("claude", box, model), policy)
"""
import json
import subprocess
from pathlib import Path

from harness import need, need_node

AGENTS = ["claude", "codex", "opencode", "gemini"]
PROMPT = "Run the scripted steps."
KEY = "made-up-key"


def make_project(box):
    """A repository with a change, a test that leaves the file `tested`, and a folder `build`."""
    box.write("package.json", json.dumps({"name": "demo", "scripts": {"test": "node --test"}}))
    box.write("a.test.js", 'require("node:test")("ok", () => require("fs").writeFileSync("tested", ""))')
    box.write("build/out.o")
    assert box.bare("echo one > a.txt && git init -q -b main && git config user.name t &&"
                    " git config user.email t@example.com && git add . && git commit -qm init &&"
                    " echo two >> a.txt").returncode == 0


def set_up(agent, box, model, interactive=False, server=None, hook=None):
    """Writes the user's settings, adds to box.env, and gives the agent's command line.

    `server` is the command line of an MCP server, and `hook` a line of shell to run at the start.
    """
    need("git")
    need_node(20 if agent in ("gemini", "pi") else 18)
    box.install_from_npm(*(name for name in (agent, "pnpm") if not (box.bin / name).exists()))
    # Login shells get the test's PATH, and none of this machine's own set-up.
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/etc/profile.d"], check=True)
    Path("/etc/profile.d/path.sh").write_text(f"export PATH={box.env['PATH']}\n")
    box.env.update(SHELL="/bin/bash", TERM="xterm-256color", npm_config_update_notifier="false",
                   npm_config_offline="true")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]} if hook else {}
    servers = {"mock": {"command": server[0], "args": server[1:]}} if server else {}
    agents = {"claude": claude, "codex": codex, "opencode": opencode, "gemini": gemini, "copilot": copilot, "pi": pi}
    return agents[agent](box, model.url, interactive, servers, hooks)


def claude(box, url, interactive, servers, hooks):
    box.write(box.home / ".claude.json", json.dumps({
        "hasCompletedOnboarding": True, "bypassPermissionsModeAccepted": True, "mcpServers": servers,
        "customApiKeyResponses": {"approved": [KEY]}, "projects": {str(box.ws): {"hasTrustDialogAccepted": True}}}))
    box.write(box.home / ".claude/settings.json",
              json.dumps({"hooks": hooks, "skipDangerousModePermissionPrompt": True}))
    box.env.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
                   DISABLE_AUTOUPDATER="1", CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL="1")
    return ["claude", *([] if interactive else ["-p"]), "--dangerously-skip-permissions", PROMPT]


def codex(box, url, interactive, servers, hooks):
    tables = "".join(f"[mcp_servers.{name}]\ncommand = {json.dumps(server['command'])}\n"
                     f"args = {json.dumps(server['args'])}\n" for name, server in servers.items())
    box.write(box.home / ".codex/config.toml", f"""model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false }}
notice.model_migrations."gpt-5.5" = "gpt-6-sol"
projects."{box.ws}".trust_level = "trusted"
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
{tables}""")
    box.env.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY=KEY)
    return ["codex", *([] if interactive else ["exec"]), "--dangerously-bypass-approvals-and-sandbox", PROMPT]


def opencode(box, url, interactive, servers, hooks):
    box.write(box.home / ".config/opencode/opencode.json", json.dumps({
        "model": "anthropic/claude-sonnet-4-5", "permission": "allow", "autoupdate": False, "share": "disabled",
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}},
        "mcp": {name: {"type": "local", "command": [server["command"], *server["args"]]}
                for name, server in servers.items()}}))
    box.env.update({f"OPENCODE_DISABLE_{what}": "1"
                    for what in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")})
    return ["opencode", "--prompt" if interactive else "run", PROMPT]


def gemini(box, url, interactive, servers, hooks):
    box.write(box.home / ".gemini/settings.json", json.dumps({
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "mcpServers": servers, "hooks": hooks}))
    box.env.update(GEMINI_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL=url)
    return ["gemini", "--yolo", "-m", "gemini-2.5-pro", "-i" if interactive else "-p", PROMPT]


def copilot(box, url, interactive, servers, hooks):
    box.env.update(COPILOT_PROVIDER_BASE_URL=url, COPILOT_PROVIDER_TYPE="anthropic", COPILOT_OFFLINE="true",
                   COPILOT_MODEL="claude-sonnet-4.5")
    return ["copilot", "--allow-all", "-i" if interactive else "-p", PROMPT]


def pi(box, url, interactive, servers, hooks):
    box.write(box.home / ".pi/agent/models.json", json.dumps({"providers": {"anthropic": {"baseUrl": url}}}))
    box.env.update(ANTHROPIC_API_KEY=KEY)
    return ["pi", "--provider", "anthropic", "--model", "claude-sonnet-4-5", *([] if interactive else ["-p"]), PROMPT]
