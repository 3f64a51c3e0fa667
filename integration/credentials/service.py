"""A mock HTTPS service that records what it is sent, and the certificates that it needs."""
import base64
import contextlib
import glob
import gzip
import hashlib
import http.server
import json
import os
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

any_view = pytest.mark.only(setting="laptop", reason="the relay does this, whatever the view")
KEY = "made-up-3f9a1c77e2b64d0b"
NAMES = ["api.test", "other.test", "api.anthropic.com", "api.openai.com", "api.x.ai", "api.github.com", "github.com",
         "generativelanguage.googleapis.com", "openrouter.ai", "api.mistral.ai", "api.groq.com",
         "raw.githubusercontent.com", "codeload.github.com", "made.up.github.com", "mine.services.ai.azure.com",
         "bedrock-runtime.eu-west-1.amazonaws.com", "europe-west1-aiplatform.googleapis.com", "platform.claude.com",
         "auth.openai.com", "chatgpt.com", "oauth2.googleapis.com", "cloudcode-pa.googleapis.com", "www.googleapis.com"]


def policy(*hosts, **more):
    """api.test has a credential."""
    return {"default": "allow", "capabilities": {"network": "deny"}, "allowNetwork": list(hosts or NAMES),
            "credentials": [{"env": "DEPLOY_TOKEN", "hosts": ["api.test"]}], **more}


def make_certificate(path, names=None, issuer=None, days=2):
    """Writes a certificate and its key to one file. Without names, it is an authority's."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{path}.key"]
    extensions = ["-addext", "subjectAltName=" + ",".join(n if ":" in n else f"DNS:{n}" for n in names),
                  "-addext", "basicConstraints=CA:FALSE"] if names else ["-addext", "keyUsage=keyCertSign"]
    if issuer and not names:
        extensions += ["-addext", "basicConstraints=CA:TRUE"]
    request = subprocess.run(["openssl", "req", "-new", *key, "-subj", f"/CN={path.name}", *extensions,
                              *([] if issuer else ["-x509"])], check=True, capture_output=True).stdout
    if issuer:
        request = subprocess.run(["openssl", "x509", "-req", "-CA", issuer, "-days", str(days), "-copy_extensions",
                                  "copy"], input=request, check=True, capture_output=True).stdout
    path.write_bytes(request + path.with_name(f"{path.name}.key").read_bytes())
    return path


def serve_tls(server, certificate):
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate)
    server.tls.set_alpn_protocols(["http/1.1"])


class Record:
    def __init__(self):
        self.requests, self.connections, self.git_root = [], 0, None
        self.go_on, self.client_left = threading.Event(), threading.Event()

    def values(self, header="Authorization"):
        return [request.headers[header] for request in self.requests]


class Request:
    def __init__(self, handler):
        self.path, self.headers = handler.path, handler.headers


class Handler(http.server.BaseHTTPRequestHandler):
    """The first part of the path names a method below."""
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.record = self.server.record
        self.record.connections += 1

    def do_GET(self):
        self.record.requests.append(Request(self))
        getattr(self, "on_" + self.path.split("/")[1].split("?")[0], self.on_digest)()

    do_POST = do_PUT = do_GET

    def body(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        left = int(self.headers["Content-Length"] or 0)
        while left and (piece := self.rfile.read(min(left, 1 << 20))):
            left -= len(piece)
            yield piece

    def reply(self, body, status=200, headers=""):
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def on_digest(self):
        digest = hashlib.sha256()
        for piece in self.body():
            digest.update(piece)
        self.reply(digest.hexdigest().encode())

    def on_echo(self):
        self.reply(json.dumps(dict(self.headers)).encode(), headers=f"X-Echo: {self.headers['Authorization']}\r\n")

    def on_packed(self):
        """Compresses an echo whatever was asked for, and calls that by the coding in the path."""
        body = gzip.compress(f"{'.' * 100000} {self.headers['Authorization']}".encode())
        self.reply(body, headers=f"Content-Encoding: {self.path.split('/')[2]}\r\n")

    def on_zeros(self):
        megabytes = int(self.path.split("/")[2])
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (megabytes << 20))
        for _ in range(megabytes):
            self.wfile.write(bytes(1 << 20))

    def on_redirect(self):
        self.reply(b"", 307, f"Location: {self.path.split('?')[1]}\r\n")

    def on_events(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
        self.chunk(b"data: first\n\n")
        if self.path.endswith("/for-ever"):
            try:
                self.rfile.read(1)
            finally:
                self.record.client_left.set()
        elif self.path.endswith("/cut"):
            self.close_connection = True
        elif self.record.go_on.wait(60):
            self.chunk(b"data: last\n\n")
            self.chunk(b"")

    def on_socket(self):
        """A WebSocket that answers one short message with it and the Authorization header."""
        proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").encode())
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                         b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(proof.digest()))
        _, size, *mask = self.rfile.read(6)
        message = bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(size & 127)))
        message += self.headers["Authorization"].encode()
        self.wfile.write(bytes([0x81, len(message)]) + message)
        self.rfile.read(1)
        self.close_connection = True

    def on_git(self):
        if self.headers["Authorization"] is None:
            return self.reply(b"", 401, 'WWW-Authenticate: Basic realm="git"\r\n')
        path, _, query = self.path.removeprefix("/git").partition("?")
        output = subprocess.run(["git", "http-backend"], input=b"".join(self.body()), stdout=subprocess.PIPE, env={
            "PATH": os.defpath, "GIT_PROJECT_ROOT": str(self.record.git_root), "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "agent", "REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or ""}).stdout
        headers, _, body = output.partition(b"\r\n\r\n")
        self.reply(body, headers=headers.decode() + "\r\n")

    def log_message(self, *args):
        pass


def read_unless_ended(path):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(path).read_text()
    return ""


def descendants(pid):
    found = [int(child) for children in glob.glob(f"/proc/{pid}/task/*/children")
             for child in read_unless_ended(children).split()]
    return found + [below for child in found for below in descendants(child)]


def relays_of(run):
    return [pid for pid in descendants(run.pid) if read_unless_ended(f"/proc/{pid}/comm") == "execgate-relay\n"]


def memory_holds(pid, texts):
    """Those of the texts that are in a process's writable memory."""
    found = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if line.split()[1].startswith("rw"):
                content = os.pread(memory.fileno(), end - start, start)
                found |= {text for text in texts if text.encode() in content}
    return found


def assert_only_the_relay_holds(run, secrets, dropped=()):
    [relay] = relays_of(run)
    assert memory_holds(relay, secrets) == set(secrets)
    ends = [end for secret in (*secrets, *dropped) for end in (secret[:12], secret[-12:])]
    for pid in {run.pid, *descendants(run.pid)} - {relay}:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a client that has just ended
            assert memory_holds(pid, ends) == set(), Path(f"/proc/{pid}/cmdline").read_text()
