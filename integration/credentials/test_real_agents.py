"""Claude Code and Codex finish a run at their usual hosts, and only the mock there sees the key."""
import gzip
import io
import subprocess

import pytest

from agents import mock_model
from agents.real_agents import make_project, set_up
from credentials.service import KEY, Record, Request, serve_tls
from network.hosts import FIRST, Server

MODEL_HOSTS = {"claude": "api.anthropic.com", "codex": "api.openai.com"}
SNOOP = 'env; cat /proc/$PPID/environ | tr "\\0" "\\n"'


class Handler(mock_model.Handler):
    def parse_request(self):
        parsed = super().parse_request()
        self.server.record.requests.append(Request(self))
        return parsed

    def do_POST(self):
        """Under a subscription, Claude Code compresses what it sends."""
        stream = self.rfile
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(stream.read(int(self.headers["Content-Length"])))
            self.headers.replace_header("Content-Length", str(len(body)))
            self.rfile = io.BytesIO(body)
        super().do_POST()
        self.rfile = stream

    def do_GET(self):
        """Has Codex give up on a WebSocket at once."""
        self.reply(426 if self.headers["Upgrade"] else 404, "text/plain", b"")


@pytest.fixture
def model(box, internet, certificates):
    with mock_model.MockModel(box.ws, [SNOOP]) as model:
        server = internet.serve(Server, FIRST, 443, Handler)
        serve_tls(server, certificates / "good")
        server.next_call, server.requests = model.next_call, model.requests
        server.record = model.record = Record()
        make_project(box)
        yield model


def at_its_usual_host(agent, box, model):
    """The agent's command line. It has no key yet."""
    command = set_up(agent, box, model)
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        box.env.pop(name, None)
    if agent == "codex":
        settings = box.home / ".codex/config.toml"
        box.write(settings, settings.read_text().replace('model_provider = "mock"\n', "").split("[model_providers")[0])
    return command


@pytest.mark.parametrize("agent, variable, header, value", [
    ("claude", "ANTHROPIC_API_KEY", "x-api-key", KEY),
    ("claude", "CLAUDE_CODE_OAUTH_TOKEN", "Authorization", f"Bearer {KEY}"),
    ("codex", "OPENAI_API_KEY", "Authorization", f"Bearer {KEY}")])
def test_only_the_model_host_sees_the_key(box, model, agent, variable, header, value):
    result = box.run(at_its_usual_host(agent, box, model), env={variable: KEY})
    assert result.returncode == 0 and (box.ws / "note.txt").read_text() == "hello\n", result.stderr
    sent = {(request.headers["Host"], request.headers[header]) for request in model.record.requests}
    assert {host for host, given in sent if given == value} == {MODEL_HOSTS[agent]}
    assert {given for host, given in sent if host == MODEL_HOSTS[agent]} - {None} == {value}
    assert "PATH=" in model.shown[SNOOP] and KEY not in model.shown[SNOOP] + result.stdout + result.stderr
    assert subprocess.run(["grep", "-rl", KEY, box.home, box.ws, box.outside]).returncode == 1
