"""Sockets behave as they do without execgate, also under load."""
import errno
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from containers import stock_container
from harness import USER, wait_for
from network.hosts import FIRST, echo, policy, python, reset

CASES = (Path(__file__).parent / "clients" / "socket_cases.py").read_text()


@pytest.mark.parametrize("host, contained", [(FIRST, False), ("a.test", False), ("a.test", True)])
def test_the_table_of_cases_both_ways(box, net, host, contained):
    net.tcp(FIRST, 7, echo)
    net.tcp(FIRST, 8, lambda stream: stream.sendall(b"220 hello\r\n"))
    net.tcp(FIRST, 10, reset)
    with net.far_side(), socket.create_server((FIRST, 11)) as deaf:
        deaf.setsockopt(socket.IPPROTO_IP, 21, 255)  # IP_MINTTL
        net.cleanup.enter_context(deaf.dup())
    bare = box.bare(python(CASES, host))
    assert bare.returncode == 0, bare.stderr
    argv = box.run_argv(python(CASES, host), policy(host))
    guarded = box.finish(stock_container(box, argv, USER) if contained else box.spawn(argv))
    assert guarded.stderr == ""
    for theirs, ours in zip(bare.stdout.splitlines(), guarded.stdout.splitlines(), strict=True):
        assert ours == theirs


BURST = """
import socket, sys, threading
def connect_many(done):
    for i in range(63):
        with socket.socket(socket.AF_UNIX if i % 3 == 0 else socket.AF_INET) as s:
            s.connect([sys.argv[1], ("127.0.0.1", 7), ("a.test", 7)][i % 3])
            s.sendall(b"\\0")
            done.append(s.recv(1))
def burst():
    done = []
    threads = [threading.Thread(target=connect_many, args=(done,)) for _ in range(32)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    return done.count(b"\\0")
threading.Thread(target=socket.create_connection, args=(("b.test", 7),), daemon=True).start()
with socket.create_connection(("a.test", 7)):
    print("ready", flush=True)
input()
print(burst(), flush=True)
input()
"""


def test_2000_connections_while_a_question_is_parked(box, net):
    net.tcp(FIRST, 7, echo)
    net.tcp("127.0.0.1", 7, echo)
    path = net.unix(box.outside / "echo", echo)
    run = box.start(python(BURST, path), policy("a.test", "localhost:7", network="ask", allowSockets=[path]),
                    stdin=subprocess.PIPE)
    approver = box.approver()
    assert approver.question()["target"] == "b.test:7" and run.stdout.readline() == "ready\n"
    before = len(os.listdir(f"/proc/{run.pid}/fd"))
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "2016\n", box.finish(run, input="\n").stderr
    spare = 32 * (box.view == "private")  # its sockets are opened in batches
    wait_for(lambda: len(os.listdir(f"/proc/{run.pid}/fd")) <= before + spare, "the descriptors to be closed")
    assert box.finish(run, input="\n").stderr == ""


def test_a_connect_that_is_interrupted_before_it_is_received_does_not_pass_for_done(box):
    run = box.start(python("""
import os, signal, socket
signal.signal(signal.SIGUSR1, lambda *_: print("interrupted", flush=True))
server, s = socket.create_server(("127.0.0.1", 0)), socket.socket()
address = server.getsockname()
print(s.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR), flush=True), input()
print(s.connect_ex(address), s.connect_ex(address))"""), stdin=subprocess.PIPE)
    assert run.stdout.readline() == "0\n"
    process = Path("/proc", str(box.audit()[0]["pid"]))
    run.send_signal(signal.SIGSTOP)
    wait_for(lambda: all(") T " in stat.read_text() for stat in Path(f"/proc/{run.pid}/task").glob("*/stat")))
    print(file=run.stdin, flush=True)
    wait_for(lambda: "seccomp" in (process / "wchan").read_text(), "the held connect")
    os.kill(int(process.name), signal.SIGUSR1)
    assert run.stdout.readline() == "interrupted\n"
    run.send_signal(signal.SIGCONT)
    assert box.finish(run).stdout == f"{errno.ECONNABORTED} 0\n"


def test_sockets_that_are_only_opened_do_not_pile_up(box):
    run = box.start(python("""
import socket
for _ in range(1500):
    socket.socket().close(), socket.socket(type=socket.SOCK_DGRAM).close()
print(flush=True), input()"""), stdin=subprocess.PIPE)
    assert run.stdout.readline() == "\n" and len(os.listdir(f"/proc/{run.pid}/fd")) < 600
    wait_for(lambda: len(os.listdir(f"/proc/{run.pid}/fd")) < 40)


def test_a_process_with_many_descriptors_still_resolves(box, web):
    result = box.run(python("""
import os, resource, urllib.request
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
for count in (770, 240, 800):
    files = [os.dup(0) for _ in range(count)]
    print(urllib.request.urlopen("http://a.test").status)"""), policy("a.test"))
    assert result.stdout == "200\n" * 3, result.stderr


@pytest.mark.parametrize("prelude", [
    "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)",
    "parent = os.getpid(); os.fork() and os._exit(0)\nwhile os.getppid() == parent: pass",
], ids=["not dumpable", "orphan"])
def test_unusual_processes_get_the_same_verdicts(box, net, prelude):
    for port in (7, 8):
        net.tcp("127.0.0.1", port, echo)
    source = f"""import ctypes, os, socket\n{prelude}
print([socket.socket().connect_ex(("localhost", port)) for port in (7, 8)])"""
    assert box.run(["bash", "-c", '"$@" | cat', "-", *python(source)], policy("localhost:7")).stdout == "[0, 1]\n"
