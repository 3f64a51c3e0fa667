"""A mock of the agents' providers: OAuth with refresh tokens that work once, and a model that only says "done"."""
import base64
import gzip
import json
import os
import subprocess
import threading
import time
from urllib.parse import parse_qsl

from agents import mock_model
from credentials import service

MARK = "REAL"  # in the secret part of each token


def jwt(claims, signature):
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
             for part in ({"alg": "RS256"}, claims)]
    return ".".join([*parts, signature])


def new_secret():
    return MARK + os.urandom(16).hex()


class Provider(service.Record):
    def __init__(self):
        super().__init__()
        self.lock, self.lifetime = threading.Lock(), 3600
        self.access = self.refresh = None
        self.exchanges, self.answered, self.refused = [], [], []

    def issue(self, host, rotates=True):
        claims = {"exp": int(time.time()) + self.lifetime, "email": "user@example.com", "https://api.openai.com/auth": {
            "chatgpt_account_id": "account", "chatgpt_plan_type": "pro", "chatgpt_user_id": "user"}}
        self.access = jwt(claims, new_secret()) if "openai" in host else new_secret()
        reply = {"access_token": self.access, "token_type": "Bearer", "expires_in": self.lifetime,
                 "scope": "user:inference user:profile", "id_token": jwt(claims, new_secret())}
        if rotates:
            self.refresh = reply["refresh_token"] = new_secret() + "/+"
        return reply

    def exchange(self, host, path, fields):
        """The status and the reply."""
        with self.lock:
            self.exchanges.append(fields)
            if path.endswith("/revoke"):
                if fields["token"] in (self.access, self.refresh):
                    self.access = self.refresh = None
                return 200, {}
            if fields.get("code") == "good":
                return 200, self.issue(host)
            if self.refresh and fields.get("refresh_token") == self.refresh:
                return 200, self.issue(host, rotates="google" not in host)
            self.refused.append(path)
            return 400, {"error": "invalid_grant", "sent": fields}

    def count(self, grant):
        return sum(fields.get("grant_type") == grant for fields in self.exchanges)


class Handler(service.Handler):
    def do_GET(self):
        self.record.requests.append(service.Request(self))
        host, path, body = self.headers["Host"], self.path.split("?")[0], b"".join(self.body())
        if path.endswith(("/token", "/revoke")):
            fields = json.loads(body) if "json" in self.headers["Content-Type"] else dict(parse_qsl(body.decode()))
            status, reply = self.record.exchange(host, path, fields)
            return self.json(reply, status)
        if self.headers["Upgrade"]:
            return self.reply(b"", 426)
        if self.headers["Authorization"] != f"Bearer {self.record.access}":
            return self.json({"error": {"type": "authentication_error", "message": "refused"}}, 401)
        if events := self.model_events(path):
            self.record.answered.append(host)
            return self.reply("".join((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
                                      for e in events).encode(), headers="Content-Type: text/event-stream\r\n")
        self.json({"echo": self.headers["Authorization"], "raw_key": new_secret() if "api_key" in path else None,
                   "currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "project", "expires_in": 3600,
                   "scope": "all", "account": {"uuid": "a", "email": "user@example.com"}, "models": [],
                   "organization": {"uuid": "o", "organization_type": "claude_pro"},
                   "accounts": [{"id": "account", "workspace_backend_origin": "https://chatgpt.com",
                                 "account_routing_override": "NO_CONSTRAINT"}]})

    do_POST = do_GET

    @staticmethod
    def model_events(path):
        def no_call(*_):
            return None
        if path.endswith(("/messages", ":streamRawPredict")):
            return mock_model.anthropic({"messages": [], "model": "mock"}, no_call)
        if path.endswith("/responses"):
            return mock_model.responses({"input": []}, no_call)
        if path.endswith(":streamGenerateContent"):
            return [{"response": event} for event in mock_model.gemini({"contents": []}, no_call)]

    def json(self, value, status=200):
        body, headers = json.dumps(value).encode(), "Content-Type: application/json\r\n"
        if self.headers["X-Compress"]:
            body, headers = gzip.compress(body), headers + "Content-Encoding: gzip\r\n"
        self.reply(body, status, headers)


def files_with_tokens(box):
    """Outside execgate's own state, which no sandbox can read."""
    found = subprocess.run(["grep", "-rlE", MARK + "[0-9a-f]{32}", box.home, box.outside],
                           capture_output=True, text=True)
    return [path for path in found.stdout.split() if "/.local/state/execgate/" not in path]


def stored_logins(box):
    return list(box.home.glob(".local/state/execgate/logins/*/*"))
