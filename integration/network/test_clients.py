"""Real clients work unmodified, with no proxy variables."""
import json
import os
import platform
import subprocess
from pathlib import Path

import pytest

from containers import stock_container
from harness import USER, need, need_node
from network.hosts import FIRST, policy

SOURCES = Path(__file__).parent / "clients"
REPLY = f"a.test at {FIRST}\n"


@pytest.fixture(params=["host", "container"])
def run(request, box):
    """Runs a line of bash that may reach a.test."""
    def run(script, user=USER, **more):
        argv = box.run_argv(script, policy("a.test", **more), ["--ask-timeout", "0"])
        box.user = user
        return box.bare(argv) if request.param == "host" else box.finish(stock_container(box, argv, user))
    return run


def outside(script, folder):
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("script", [
    "curl -sS https://HOST/",
    "wget -qO- --tries 1 --ca-certificate trusted.pem https://HOST/",
    """node -e 'require("dns").resolve4("HOST", (error, found) => found[0] && fetch("https://HOST/")
        .then(reply => reply.text()).then(text => process.stdout.write(text), () => {}))'""",
    """/usr/bin/python3 -c 'import urllib.request as r; print(r.urlopen("https://HOST/").read().decode(), end="")'""",
    "curl -sS -H 'Host: HOST' $(dig +short HOST)",
], ids=["curl", "wget", "node", "python", "dig"])
def test_web_clients(web, run, script):
    need("wget", "node", "dig")
    result = run(script.replace("HOST", "a.test") + "\n" + script.replace("HOST", "b.test"))
    assert result.stdout == REPLY and "denied: connect to b.test" in result.stderr and "b.test" not in web.queries


@pytest.fixture(scope="session", params=["go", "musl", "32-bit"])
def compiled_client(request, tools):
    program = tools / f"fetch-{request.param}"
    command = {"go": ["go", "build", "-o", program, SOURCES / "fetch.go"],
               "musl": ["musl-gcc", "-static", "-o", program, SOURCES / "fetch.c"],
               "32-bit": ["gcc", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu",
                          "-o", program, SOURCES / "fetch.c"]}[request.param]
    need(command[0])
    if request.param == "32-bit" and not (platform.machine() == "x86_64" and Path("/usr/lib32/crt1.o").exists()):
        pytest.skip("gcc-multilib is not installed")
    subprocess.run(command, check=True, env={**os.environ, "CGO_ENABLED": "0"})
    return program.name


def test_compiled_clients(web, run, compiled_client):
    result = run(f"{compiled_client} a.test || echo failed $?; {compiled_client} b.test")
    assert result.stdout.endswith(REPLY) and "denied: connect to b.test" in result.stderr, result
    assert web.requests == [("a.test", "/")] and "b.test" not in web.queries


def test_compiled_clients_under_a_low_limit_on_open_files(box, web, compiled_client):
    if "musl" in compiled_client and box.view == "shared":
        version = subprocess.run("/lib/ld-musl-*.so.1", shell=True, capture_output=True, text=True).stderr
        if "Version 1.2.3" not in version:
            pytest.skip("newer musl resolves with recvmsg, which needs the usual limit in the shared view")
    assert box.run(f"ulimit -n 256; {compiled_client} a.test", policy("a.test")).stdout.endswith(REPLY)


def test_git_over_https_and_ssh(box, web, run):
    need("git", "sshd")
    outside(f"""git init -q work && git -C work -c user.name=n -c user.email=n@a.test commit -q --allow-empty -m first
        git clone -q --bare work r.git && git -C r.git update-server-info && chown -R {USER} r.git
        ssh-keygen -qt ed25519 -N '' -f key && install -m 600 -o {USER} key {box.ws}/key
        mkdir /run/sshd && echo 'agent:*:1::::::' >> /etc/shadow""", web.folder)
    web.spawn(["/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", web.folder / "key", "-o", "StrictModes=no",
               "-o", f"AuthorizedKeysFile={web.folder}/key.pub"], 22)
    result = run(f"""export GIT_SSH_COMMAND='ssh -F none -i key -o StrictHostKeyChecking=no -o UserKnownHostsFile=known'
        git clone -q https://a.test/r.git && git -C r log --format=%s
        git ls-remote agent@a.test:{web.folder}/r.git HEAD; git ls-remote agent@b.test:r.git""")
    assert result.stdout.startswith("first\n") and result.stdout.endswith("\tHEAD\n"), result
    assert box.audit(target="b.test:22", decision="deny")


HTTP2_AND_WEBSOCKET = """
const pem = require("fs").readFileSync(process.argv[1]);
require("http").createServer().on("upgrade", (request, socket) => {
  const accept = require("crypto").createHash("sha1")
    .update(request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest("base64");
  socket.write(`HTTP/1.1 101 OK\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n` +
    `Sec-WebSocket-Accept: ${accept}\\r\\n\\r\\n`);
  socket.on("error", () => {}).once("data", frame =>
    socket.write(Buffer.from([0x81, 4, ...frame.subarray(6).map((byte, i) => byte ^ frame[2 + i % 4])])));
}).listen(81, "0.0.0.0", () => require("http2")
  .createSecureServer({key: pem, cert: pem}, (request, reply) => reply.end(`HTTP/${request.httpVersion}\\n`))
  .listen(8443, "0.0.0.0"));
"""


def test_http2_and_websocket(web, run, certificate):
    need_node(20)
    web.spawn(["node", "-e", HTTP2_AND_WEBSOCKET, certificate], 8443)
    result = run("""curl -s --http2 https://a.test:8443/; node --experimental-websocket -e '
        const socket = new WebSocket("ws://a.test:81/");
        socket.onopen = () => socket.send("echo");
        socket.onmessage = message => (console.log(message.data), process.exit())'""")
    assert result.stdout == "HTTP/2.0\necho\n", result


def test_npm_install(box, web, run):
    need("npm")
    manifest = {"name": "tiny", "version": "1.0.0"}
    outside(f"mkdir package && echo '{json.dumps(manifest)}' > package/package.json && tar czf t.tgz package",
            web.folder)
    (web.folder / "tiny").write_text(json.dumps({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {
        "1.0.0": {**manifest, "dist": {"tarball": "https://a.test/t.tgz"}}}}))
    result = run("npm install --prefix . --no-audit --no-update-notifier --cafile trusted.pem "
                 "--registry https://a.test tiny")
    assert (box.ws / "node_modules/tiny/package.json").exists(), result


def test_apt_update_though_it_drops_its_uid(box, web, run):
    need("apt-get")
    (web.folder / "Packages").write_text("Package: tiny\nVersion: 1\nArchitecture: all\nFilename: t.deb\nSize: 1\n")
    box.write("sources.list", "deb [trusted=yes] http://a.test/ ./\n")
    options = " ".join(f"-o Dir::{name}" for name in (
        "Etc::SourceList=$PWD/sources.list", "Etc::SourceParts=$PWD", "State::Lists=$PWD/lists", "Cache=$PWD/lists"))
    box.write("apt.conf", 'Dir::Etc::Parts "/none"; Dir::Etc::Main "/none";\n')
    result = run(f"mkdir -p lists/partial; APT_CONFIG=apt.conf apt-get {options} update; cat lists/*Packages", user=0)
    assert "Package: tiny" in result.stdout and "unsandboxed" not in result.stderr, result
