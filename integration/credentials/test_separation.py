"""The relay is a confined process, and the only one that holds secrets."""
import base64
import os
import signal
import subprocess
from pathlib import Path

from credentials.service import assert_only_the_relay_holds, policy, relays_of
from harness import needs_release_build
from network.hosts import FIRST, RESOLVER, echo, python

CURL = 'curl -sS --oauth2-bearer "$DEPLOY_TOKEN" '


def paused(box, first, then="true", rules=None, **options):
    run = box.start(f"{first} >/dev/null; echo; read; {then}", rules or policy(), stdin=subprocess.PIPE, **options)
    assert run.stdout.readline() == "\n", box.finish(run).stderr
    return run


@needs_release_build
def test_no_other_process_has_a_secret_in_its_memory(box, service):
    given, stored, dropped, in_url, password = (os.urandom(20).hex() for _ in range(5))
    box.bare(f"echo {stored} | execgate secret set anthropic")
    login = base64.b64encode(f"me:{password}".encode()).decode()
    run = paused(box, CURL + "https://api.test/echo", env={
        "DEPLOY_TOKEN": given, "NPM_TOKEN": dropped, "DATABASE_URL": f"postgres://me:{in_url}@db.test/app",
        "HTTPS_PROXY": f"me:{password}@127.0.0.1:3128", "NO_PROXY": "api.test"})
    assert service.values() == [f"Bearer {given}"]
    assert_only_the_relay_holds(run, [given, stored, login], [dropped, in_url, password])


@needs_release_build
def test_the_relay_is_confined(box, service):
    [relay] = relays_of(paused(box, CURL + "https://api.test/"))
    status = dict(line.split(":\t", 1) for line in Path(f"/proc/{relay}/status").read_text().splitlines()
                  if ":\t" in line)
    assert (status["Seccomp"], status["NoNewPrivs"], int(status["CapPrm"], 16)) == ("2", "1", 0)
    assert Path(f"/proc/{relay}/environ").read_bytes() == b""
    assert "Permission denied" in box.bare(f"cat /proc/{relay}/environ").stderr
    held = {os.readlink(link) for link in Path(f"/proc/{relay}/fd").iterdir()}
    assert {name for name in held if name.startswith("/")} == {"/dev/null"}


def test_a_run_starts_the_relay_only_when_it_needs_it(box, service):
    run = paused(box, "true", "curl -s https://other.test/; echo; read", env={"DEPLOY_TOKEN": ""})
    assert relays_of(run) == []
    print(file=run.stdin, flush=True)
    assert len(run.stdout.readline()) == 65
    [relay] = relays_of(run)
    assert box.finish(run, input="\n").returncode == 0 and not Path(f"/proc/{relay}").exists()


def test_connections_fail_closed_when_the_relay_dies(box, service, internet):
    internet.tcp(FIRST, 7, echo)
    run = box.start(python("""
import socket
s = socket.create_connection(("other.test", 7))
s.sendall(b"\\0"), s.recv(1), print(flush=True)
for attempt in (lambda: s.recv(1), lambda: input() or socket.create_connection(("api.test", 443))):
    try:
        attempt()
    except OSError as error:
        print(type(error).__name__, flush=True)"""), policy(), stdin=subprocess.PIPE)
    run.stdout.readline()
    os.kill(relays_of(run)[0], signal.SIGKILL)
    assert run.stdout.readline() == "ConnectionResetError\n"
    result = box.finish(run, input="\n")
    assert (result.returncode, result.stdout, service.connections) == (0, "gaierror\n", 0)
    assert "the relay has died" in result.stderr


def test_the_search_list_is_that_of_the_start(box, service, internet):
    run = paused(box, "true", "curl -s http://db/", policy("db"))
    Path("/etc/resolv.conf").write_text(f"nameserver {RESOLVER}\nsearch carried-out.test\n")
    box.finish(run, input="\n")
    assert not [name for name in internet.queries if "carried-out" in name]
    box.run("curl -s http://db/", policy("db"))
    assert "db.carried-out.test" in internet.queries
