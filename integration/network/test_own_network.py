"""The private view's network: real sockets inside, and the host's ports."""
import os
import re
import socket
import subprocess

import pytest

from harness import wait_for
from network.hosts import FIRST, FIRST_V6, OWN, echo, policy, python

pytestmark = pytest.mark.only(view="private", reason="the shared view has no network of its own")

SERVE = """
import socket, sys
server = socket.create_server(("", 3000))
print("listening", flush=True)
with socket.create_connection(("localhost", 3000)) as own, server.accept()[0] as served:
    served.sendall(sys.argv[1].encode())
    print(own.recv(9).decode(), flush=True)
with server.accept()[0] as served:
    served.sendall(sys.argv[1].encode())
server.close(), print("closed", flush=True), input()"""


def greeting(port):
    with socket.create_connection(("127.0.0.1", port)) as client:
        return client.recv(9).decode()


def can_bind(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def test_two_runs_serve_one_port_and_the_second_is_named(box):
    runs = {}
    for name in "first", "second":
        runs[name] = box.spawn([box.binary, "run", "--", *python(SERVE, name)], stdin=subprocess.PIPE)
        assert runs[name].stdout.readline() == "listening\n" and not can_bind(3000)
        assert runs[name].stdout.readline() == f"{name}\n"
    [other] = re.findall(r"port 3000 is taken .* localhost:(\d+)", runs["second"].stderr.readline())
    waiting = box.run(python("import socket; print(socket.socket().connect_ex(('127.0.0.1', 3000)))"))
    assert (waiting.stdout, waiting.stderr) == ("111\n", "")
    assert (greeting(3000), greeting(int(other))) == ("first", "second")
    assert runs["first"].stdout.readline() == "closed\n"
    wait_for(lambda: can_bind(3000), "the port to be let go")


def test_a_server_that_restarts_keeps_its_port(box):
    run = box.start(python("""
import socket
for _ in range(20):
    socket.create_server(("", 3000)).close()
both = [socket.create_server(("::", 3000), family=socket.AF_INET6), socket.create_server(("", 3000))]
print(flush=True)
for server in both:
    server.accept()[0].sendall(b"%d" % server.family)"""))
    run.stdout.readline()
    with socket.create_connection(("::1", 3000)) as client:
        assert (client.recv(9), greeting(3000)) == (b"10", "2")
    assert box.finish(run).stderr == ""


def test_a_connection_shows_its_real_peer_and_leaves_the_port_free(box, net):
    net.tcp(FIRST, 8080, echo), net.tcp(FIRST_V6, 8080, echo)
    result = box.run(python(f"""
import socket
for host in "{FIRST}", "{FIRST_V6}":
    s = socket.create_connection((host, 8080))
    print(*s.getpeername()[:2], s.getsockname()[0])
server = socket.create_server(("", 8080))
s = socket.create_connection(("{FIRST}", 8080))
s.sendall(b"far"), print(s.recv(9))"""), policy(FIRST, FIRST_V6))
    assert result.stdout == f"{FIRST} 8080 {OWN}\n{FIRST_V6} 8080 2001:db8::1\nb'far'\n", result


def test_names_resolve_where_the_host_has_only_loopback(box):
    result = box.run(python("""
import socket
print(socket.getaddrinfo("a.test", 80, socket.AF_INET, flags=socket.AI_ADDRCONFIG)[0][4][0][:6])"""))
    assert result.stdout == "198.19\n", result


def test_udp_is_real(box):
    result = box.run(python("""
import socket as s
many = [s.socket(s.AF_INET, s.SOCK_DGRAM) for _ in range(400)]
a, b = many[-1], many[0].dup()
a.bind(("127.0.0.1", 0)), a.setsockopt(s.IPPROTO_IP, 8, 1)  # IP_PKTINFO
b.sendto(b"x", a.getsockname())
data, control, _, peer = a.recvmsg(9, 99)
print(data, len(control), peer[1] == b.getsockname()[1], a.fileno() < 768)"""))
    assert (result.stdout, result.stderr) == ("b'x' 1 True True\n", "") and box.audit(kind="network") == []


def test_a_refused_datagram_is_recorded_though_its_sender_has_gone(box, net):
    result = box.run(python(f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('{FIRST}', 7))"))
    assert f"denied: connect to udp:{FIRST}:7" in result.stderr and net.packets() == []
    assert box.audit(target=f"udp:{FIRST}:7", decision="deny")


def test_a_server_is_told_its_clients_pid_even_after_it_has_gone(box):
    result = box.run(python("""
import os, socket, struct
def pid_of(s): return struct.unpack("3i", s.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
for name in "s", "\\0s":
    server = socket.create_server(name, family=socket.AF_UNIX)
    if (child := os.fork()) == 0:
        s = socket.socket(socket.AF_UNIX)
        s.connect(name)
        os._exit(pid_of(s) != os.getppid())
    print(os.waitpid(child, 0)[1], pid_of(server.accept()[0]) == child)
print(pid_of(socket.socketpair()[0]) == os.getpid())"""))
    assert result.stdout == "0 True\n0 True\nTrue\n", result


def test_the_hosts_sockets_are_absent_from_private_folders_unless_listed(box, net):
    paths = [net.unix(f"{folder}/s", echo) for folder in ("/tmp", box.runtime, box.home, box.outside)]
    connect = python("import socket, sys; input(); "
                     "print(*[socket.socket(socket.AF_UNIX).connect_ex(name) for name in sys.argv[1:]])",
                     *paths, "/tmp/late")
    run = box.start(connect, policy(allowSockets=[paths[1], "/tmp/late"]), stdin=subprocess.PIPE)
    wait_for(lambda: box.audit_path.exists() and box.audit())
    net.unix("/tmp/late", echo)
    result = box.finish(run, input="\n")
    assert result.stdout == "2 0 2 1 0\n" and result.stderr.count("denied") == 1


def test_a_datagram_socket_that_the_host_makes_later_is_not_reached(box):
    run = box.start(python("""
import socket
print(flush=True), input()
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", "late")"""), stdin=subprocess.PIPE)
    run.stdout.readline()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as receiver:
        receiver.bind(str(box.ws / "late"))
        os.chmod(box.ws / "late", 0o666)
        assert "PermissionError" in box.finish(run, input="\n").stderr
        with pytest.raises(BlockingIOError):
            receiver.recv(9)


def test_an_inherited_connection_cannot_be_aimed_elsewhere(box, net):
    net.tcp(FIRST, 7, echo)
    with socket.create_connection((FIRST, 7)) as inherited:
        result = box.run(python(f"""
import ctypes, socket
s = socket.socket(fileno=0)
print(ctypes.CDLL(None).connect(0, bytes(16), 16), s.connect_ex(("{FIRST}", 8)))
s.sendall(b"same"), print(s.recv(9))"""), stdin=inherited)
    assert result.stdout == "-1 106\nb'same'\n", result
