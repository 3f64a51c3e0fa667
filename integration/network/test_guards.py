"""Races, UDP and the side doors."""
import socket
import subprocess

import pytest

from harness import wait_for
from network.hosts import FIRST, FIRST_V6, OWN, RESOLVER, SECOND, policy, python


@pytest.mark.parametrize("mode", ["address", "path", "link", "dup"])
def test_a_racing_thread_never_wins(box, net, mode):
    reached = []
    places = {}
    for port, letter in (7001, b"G"), (7002, b"B"):
        def greet(stream, letter=letter):
            reached.append(letter)
            stream.send(letter)
        net.tcp("127.0.0.1", port, greet)
        places[letter] = [str(port), net.unix(box.outside / letter.decode(), greet)]
    good, bad = places[b"G"][mode != "address"], places[b"B"][mode in ("path", "link")]

    wait_for(lambda: int(box.bare(["connect_race", mode, "500", good, bad]).stdout.split()[1]), "an unguarded win")
    reached.clear()
    rules = policy("localhost:7001", allowSockets=[places[b"G"][1]])
    result = box.run(["connect_race", mode, "10000", good, bad], rules, stderr=subprocess.DEVNULL)
    good_count, bad_count = map(int, result.stdout.split())
    assert good_count > 0 and bad_count == 0 and b"B" not in reached


SIDE_DOORS = """
import ctypes, socket, struct, sys
from socket import *
there = (sys.argv[1], 7)
by_way_of_near = [(IPPROTO_IP, 8, struct.pack("i8x", if_nameindex()[-1][0]))]
source_route = bytes([131, 7, 4]) + inet_aton(there[0]) + bytes(1)
def udp(): return socket(AF_INET, SOCK_DGRAM)
def connected_udp(): s = udp(); s.connect(there); return s
def io_uring():
    if ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) < 0: raise OSError
doors = {
    "udp": lambda: udp().sendto(b"x", there),
    "udp over ipv6": lambda: socket(AF_INET6, SOCK_DGRAM).sendto(b"x", ("::ffff:" + there[0], 7)),
    "udp with pktinfo": lambda: udp().sendmsg([b"x"], by_way_of_near, 0, there),
    "udp from a duplicate": lambda: udp().dup().sendto(b"x", there),
    "connected udp": lambda: connected_udp().send(b"x"),
    "multicast": lambda: udp().setsockopt(IPPROTO_IP, IP_ADD_MEMBERSHIP, inet_aton("239.1.2.3") + bytes(4)),
    "udp-lite": lambda: socket(AF_INET, SOCK_DGRAM, 136),
    "ping": lambda: socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP),
    "raw": lambda: socket(AF_INET, SOCK_RAW, IPPROTO_TCP),
    "packet": lambda: socket(AF_PACKET, SOCK_RAW),
    "vsock": lambda: socket(AF_VSOCK),
    "sctp": lambda: socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP),
    "mptcp": lambda: socket(AF_INET, SOCK_STREAM, 262),
    "other netlink": lambda: socket(AF_NETLINK, SOCK_RAW, 2),
    "fast open": lambda: socket().sendto(b"x", MSG_FASTOPEN, there),
    "fast open by sendmsg": lambda: socket().sendmsg([b"x"], [], MSG_FASTOPEN, there),
    "fast open by option": lambda: socket().setsockopt(IPPROTO_TCP, 30, 1),
    "source route": lambda: socket().setsockopt(IPPROTO_IP, IP_OPTIONS, source_route),
    "io_uring": io_uring,
}
for name, door in doors.items():
    try: door(); print(name)
    except OSError: pass
connected_udp().dup().send(b"x")
"""
# In the private view these succeed, and lead nowhere.
CONTAINED = ["udp", "udp over ipv6", "udp with pktinfo", "udp from a duplicate", "connected udp", "multicast"]


@pytest.mark.parametrize("user", [0, 4242])
def test_side_doors_are_shut_even_where_all_tcp_is_allowed(box, net, user):
    box.user = user
    result = box.run(python(SIDE_DOORS, FIRST), policy(network="allow"))
    # Newer kernels have no UDP-Lite.
    opened = [door for door in result.stdout.splitlines() if (door, box.view) != ("udp-lite", "private")]
    assert (result.returncode, opened) == (0, CONTAINED * (box.view == "private")), result
    assert "policy allow udp" in result.stderr
    assert net.packets() == []
    box.bare(python(SIDE_DOORS.partition("doors =")[0] + "udp().sendto(b'x', there)", FIRST))
    assert (FIRST, 17) in net.packets()


def test_allowed_udp_gets_replies_by_name_and_by_address(box, net):
    for address in (FIRST, SECOND):
        net.udp(address, 123, bytes.upper)
    result = box.run(python(f"""
import socket
s = socket.socket(type=socket.SOCK_DGRAM)
for host in "a.test", "{SECOND}", "b.test":
    s.sendto(b"time", (host, 123))
    if host != "b.test":
        print(s.recvfrom(9) == (b"TIME", (socket.gethostbyname(host), 123)))"""),
                     policy(allowUdp=["a.test:123", SECOND]))
    assert result.stdout == "True\nTrue\n" and "denied: connect to udp:b.test:123" in result.stderr
    assert "b.test" not in net.queries


def test_connected_udp_reaches_what_is_allowed_and_is_told_of_the_rest(box, net):
    for address in (FIRST, FIRST_V6, SECOND, "127.0.0.1"):
        net.udp(address, 123, bytes.upper)
    result = box.run(python("""
import socket, sys
for host in sys.argv[1:]:
    s = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    s.connect((host, 123))
    try: print(s.send(b"a" * 2000), s.recv(3000) == b"A" * 2000)
    except (PermissionError, ConnectionRefusedError): print("refused")""", FIRST, FIRST_V6, "127.0.0.1", SECOND),
                     policy(allowUdp=[FIRST, FIRST_V6, "localhost:123"]))
    assert result.stdout == "2000 True\n" * 3 + "refused\n", result
    assert [record["decision"] for record in box.audit(kind="network")] == ["allow"] * 3 + ["deny"]


def test_datagrams_from_strangers_are_not_delivered(box, net):
    net.udp(FIRST, 123, bytes.upper)
    run = box.start(python(f"""
import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.bind(("", 5000))
for _ in range(2):
    s.sendto(b"time", ("{FIRST}", 123))
    print(s.recv(9), flush=True), input()"""), policy(allowUdp=[FIRST]), stdin=subprocess.PIPE)
    assert run.stdout.readline() == "b'TIME'\n"
    with net.far_side(), socket.socket(type=socket.SOCK_DGRAM) as stranger:
        stranger.sendto(b"stranger", (OWN, 5000))
    assert box.finish(run, input="\n\n").stdout == "b'TIME'\n"


def test_a_query_carries_nothing_upstream_but_its_name(box, net):
    raw = []
    net.udp("127.0.0.1", 53, lambda query: raw.append(query) or net.resolve(query))
    with open("/etc/resolv.conf", "w") as configuration:
        configuration.write("nameserver 127.0.0.1\n")
    box.run("dig +ednsopt=65001:736563726574 TXT a.TeSt; dig 'secret\\.a.test'", policy("a.test", "*.a.test"))
    assert wait_for(lambda: raw) and not [query for query in raw if b"secret" in query or b"TeSt" in query]


def test_an_inherited_datagram_socket_stops_the_start(box):
    with socket.socket(type=socket.SOCK_DGRAM) as inherited:
        result = box.run("touch ran", stdin=inherited)
    assert result.returncode == 125 and "descriptor 0" in result.stderr and not (box.ws / "ran").exists()


def test_a_killed_supervisor_leaves_no_way_out(box, net):
    run = box.start(python(f"""
import socket
made_before = socket.socket()
print(flush=True), input()
print(made_before.connect_ex(("{FIRST}", 7)))"""), policy(FIRST), stdin=subprocess.PIPE)
    run.stdout.readline()
    run.kill()
    run.wait()
    assert box.finish(run, input="\n").stdout != "0\n" and net.packets() == []


def test_flipping_a_socket_to_blocking_cannot_stall_the_supervisor(box):
    result = box.run(python("""
import os, socket, time
server, first, s = (socket.socket(socket.AF_UNIX) for _ in range(3))
server.bind("\\0full"), server.listen(0), first.connect("\\0full")
if os.fork() == 0:
    for _ in range(200000):
        s.setblocking(False), s.setblocking(True)
    open("flipped", "w")
    while not os.path.exists("done"):  # a connect may undo a change that is made meanwhile
        s.setblocking(False), time.sleep(0.01)
    os._exit(0)
while not os.path.exists("flipped"):
    s.connect_ex("\\0full")
open("done", "w"), print("done")"""), timeout=60)
    assert result.stdout == "done\n"


def test_no_connection_is_steered_to_another_device(box, web):
    result = box.run("curl -s --interface near a.test; curl -sm 1 --interface near 127.0.0.1", policy("a.test"))
    assert result.stdout == f"a.test at {FIRST}\n"
    assert {address for address, _ in web.packets()} == {FIRST, RESOLVER}
