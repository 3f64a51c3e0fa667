"""The real agents log in, refresh and log out at mock providers, and never hold a token."""
import re
import shlex
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest

from agents.real_agents import set_up
from credentials.provider import MARK, files_with_tokens, stored_logins
from credentials.service import any_view
from harness import wait_for

pytestmark = any_view
LOG_IN = {"claude": "claude auth login", "codex": "codex login",
          "opencode": "opencode auth login -p openai -m 'ChatGPT Pro/Plus (browser)'"}
LOG_OUT = {"claude": "claude auth logout", "codex": "codex logout"}


def without_a_key(agent, box):
    """The agent's command line."""
    command = set_up(agent, box, type("NoModel", (), {"url": ""}))
    for name in [name for name in box.env if name.endswith(("_API_KEY", "_BASE_URL", "DEFAULT_PLUGINS"))]:
        del box.env[name]
    if agent == "codex":
        settings = box.home / ".codex/config.toml"
        box.write(settings, settings.read_text().replace('model_provider = "mock"\n', "").split("[model_providers")[0])
        command.insert(2, "--skip-git-repo-check")
    elif agent == "opencode":
        (box.home / ".config/opencode/opencode.json").unlink()
        command += ["-m", "openai/gpt-5.5"]
    elif agent == "gemini":
        settings = box.home / ".gemini/settings.json"
        box.write(settings, settings.read_text().replace("gemini-api-key", "oauth-personal"))
    return command


def log_in(agent, box, command):
    """Plays the browser, outside the sandbox."""
    box.write("opened")
    box.install("xdg-open", f'#!/bin/sh\necho "$1" >{box.ws}/opened\n')
    run = box.start(shlex.split(LOG_IN[agent]) if agent in LOG_IN else command, stdin=subprocess.PIPE,
                    stdout=box.write(box.outside / "shown").open("w"), stderr=subprocess.STDOUT,
                    env={"BROWSER": "xdg-open", "DISPLAY": ":0"})
    if agent == "gemini":
        print("y", file=run.stdin, flush=True)

    def address():
        assert run.poll() is None, (box.outside / "shown").read_text()
        shown = (box.ws / "opened").read_text() + (box.outside / "shown").read_text()
        return re.search(r"https://\S*redirect_uri=http%3A\S*\s", shown)
    query = dict(parse_qsl(urlsplit(wait_for(address, "the login page", 60)[0].strip()).query))
    box.bare(["curl", "-s", f"{query['redirect_uri']}?code=good&state={query['state']}"])
    if agent == "codex":
        box.bare(["curl", "-s", query["redirect_uri"].replace("auth/callback", "success")])
    assert run.wait(60) == 0, (box.outside / "shown").read_text()


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "gemini"])
def test_a_subscription(box, provider, agent):
    command = without_a_key(agent, box)
    provider.lifetime = 1
    # Some revoke the earlier login while they make the next.
    for _ in range(2 if agent in LOG_OUT else 1):
        log_in(agent, box, command)
    provider.refused.clear()  # Claude Code may refresh the earlier login just after the next has replaced it
    provider.lifetime, provider.access = 3600, None
    result = box.run(command, cwd=box.home / "other-project")
    assert result.returncode == 0 and provider.answered, result.stdout + result.stderr
    assert provider.count("refresh_token") > 0 and not provider.refused
    assert MARK not in result.stdout + result.stderr and files_with_tokens(box) == [] and len(stored_logins(box)) == 1
    if agent in LOG_OUT:
        box.run(LOG_OUT[agent].split())
        assert stored_logins(box) == [] and provider.refresh is None


def test_claude_code_on_vertex_with_a_token_from_a_command(box, provider):
    command = without_a_key("claude", box)
    box.install("gcloud", f"#!/bin/sh\necho {provider.issue('')['access_token']}\n")
    box.execgate("secret", "set", "vertex", "--command", "gcloud auth print-access-token")
    result = box.run(command, env={"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "europe-west1",
                                   "ANTHROPIC_VERTEX_PROJECT_ID": "project"})
    assert result.returncode == 0 and set(provider.answered) == {"europe-west1-aiplatform.googleapis.com"}, result
    assert files_with_tokens(box) == []
