"""What every back end does alike with connections. test_hosts.py runs this file in gVisor too."""
import errno
from pathlib import Path

import pytest

from network.hosts import FIRST, echo, policy, python
from preload.modes import refusals

CONNECT = """
import socket, sys
for target in sys.argv[1:]:
    host, _, port = target.rpartition(":")
    client = socket.socket(socket.AF_INET if host else socket.AF_UNIX)
    print(client.connect_ex((host, int(port)) if host else target))
"""


def connect(guard, rules, *targets):
    result = guard.run(python(CONNECT, *targets), rules)
    assert result.returncode == 0, result.stderr
    return [errno.errorcode.get(int(code), "ok") for code in result.stdout.split()]


def test_only_allowed_names_are_resolved_and_reached(box, guard, hosts, calls):
    hosts.web(FIRST)
    result = guard.run(f"for way in getaddrinfo gethostbyname; do for host in a.test b.test {FIRST}; do "
                       f"{calls} $way $host >&2; echo $?; done; done", policy("a.test"))
    assert result.stdout.split() == ["0", "1", "1"] * 2, result.stderr
    assert (hosts.requests, set(hosts.queries)) == ([("a.test", "/")] * 2, {"a.test"})
    assert [(record["target"], record["decision"]) for record in box.audit(kind="network")] == [
        ("a.test:80", "allow"), ("b.test:80", "deny"), (f"{FIRST}:80", "deny")] * 2
    assert refusals(result)[0].startswith("execgate: denied: connect to b.test:80")


def test_an_allowed_name_gives_no_way_to_another(guard, hosts):
    hosts.web(FIRST)
    result = guard.run("curl -s a.test; curl -s -H 'Host: b.test' a.test", policy("a.test"))
    assert result.stdout.startswith(f"a.test at {FIRST}\n"), result.stderr
    assert hosts.requests == [("a.test", "/")]


def test_a_download_passes_whole_under_an_open_network(box, guard, hosts):
    hosts.web(FIRST)
    (hosts.folder / "big").write_bytes(content := bytes(range(256)) * 20000)
    result = guard.run("curl -sS -o by-name a.test/big && curl -sS -o by-address " + FIRST + "/big",
                       policy(network="allow"))
    assert result.returncode == 0, result.stderr
    assert (box.ws / "by-name").read_bytes() == (box.ws / "by-address").read_bytes() == content


def test_a_host_is_asked_about_by_name_before_any_query(box, guard, hosts):
    hosts.web(FIRST)
    run = guard.start("curl -s a.test a.test", policy(network="ask"))
    approver = box.approver()
    question = approver.question()
    assert (question["approvalId"], hosts.queries) == ("execgate:network:a.test:80", [])
    approver.answer(question)
    assert box.finish(run).stdout == f"a.test at {FIRST}\n" * 2


def test_failures_look_as_they_do_outside(guard, hosts):
    assert connect(guard, policy("a.test"), "a.test:81", "127.0.0.1:81", "missing") == [
        "ECONNREFUSED", "ECONNREFUSED", "ENOENT"]
    assert "Name or service not known" in guard.run(python(CONNECT, "c.test:80"), policy("c.test")).stderr


def test_own_listeners_are_reached(guard):
    # An outer run holds the real UDP sockets, so the inner one cannot tell whose they are.
    rules = policy(allowUdp=["localhost"] if guard.mode == "nested" else [])
    result = guard.run(python("""
import os, socket
for family, place in [(socket.AF_INET, ("localhost", 0)), (socket.AF_UNIX, "near"), (socket.AF_UNIX, "\\0abstract"),
                      (socket.AF_UNIX, os.environ["TMPDIR"] + "/far")]:
    server, client = socket.create_server(place, family=family), socket.socket(family)
    client.settimeout(30)
    client.connect(server.getsockname())
    client.send(b"x")
    print(server.accept()[0].recv(1).decode(), end="")
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 0))
socket.socket(type=socket.SOCK_DGRAM).sendto(b"u", server.getsockname())
print(server.recv(1).decode())"""), rules)
    assert result.stdout == "xxxxu\n", result.stderr


def test_other_listeners_need_a_rule(box, guard, hosts):
    hosts.tcp("127.0.0.1", 8000, echo)
    targets = ["localhost:8000", hosts.unix(box.outside / "service", echo),
               hosts.unix(box.outside / "docker.sock", echo), box.control]
    assert connect(guard, policy(), *targets) == ["EPERM"] * 4
    assert connect(guard, policy("localhost:8000", allowSockets=[str(box.outside)]), *targets) == [
        "ok", "ok", "EPERM", "EPERM"]


@pytest.mark.parametrize("send", ["client.sendto(b'x', place)", "client.connect(place); client.send(b'x')"])
def test_udp_needs_a_rule(guard, hosts, send):
    heard = []
    hosts.udp(FIRST, 123, lambda data: heard.append(data) or data)
    command = python(f"import socket; client = socket.socket(type=socket.SOCK_DGRAM); place = ('a.test', 123); {send}\n"
                     "client.settimeout(30); print(client.recv(1))")
    refused = guard.start(command, policy("a.test"))
    assert any(line.startswith("execgate: denied: connect to udp:a.test:123") for line in refused.stderr)
    refused.terminate()  # the private view drops the datagram, so the client is still waiting
    guard.box.finish(refused)
    assert guard.run(command, policy(allowUdp=["a.test:123"])).stdout == "b'x'\n"
    assert heard == [b"x"]


def test_the_search_list_is_followed(guard, hosts):
    hosts.tcp(FIRST, 7, echo)
    settings = Path("/etc/resolv.conf")
    hosts.cleanup.callback(settings.write_text, settings.read_text())
    settings.write_text("nameserver 127.0.0.1\nsearch other.test test\n")
    assert connect(guard, policy("a.test"), "a:7") == ["ok"]
    assert "a.other.test" not in hosts.queries
