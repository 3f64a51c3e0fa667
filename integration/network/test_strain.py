"""Slow peers, broken peers and scarce descriptors."""
import hashlib
import os
import resource
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import wait_for
from network.hosts import FIRST, echo, policy, python, reset


def few_open_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def test_names_resolve_under_a_low_limit_on_open_files(box, web):
    result = box.run("""curl -s a.test
        python3 -c 'import socket; print(len({socket.gethostbyname("a.test") for _ in range(300)}))'""",
                     policy("a.test"), preexec_fn=few_open_files)
    assert (result.stderr, result.stdout) == ("", f"a.test at {FIRST}\n1\n")


def test_running_out_of_descriptors_breaks_only_new_connections(box, net):
    net.tcp(FIRST, 7, echo)
    result = box.run(python("""
import contextlib, socket, subprocess
address, held = socket.gethostbyname("a.test"), []
with contextlib.suppress(OSError):
    while True:
        held.append(socket.create_connection((address, 7)))
with contextlib.suppress(OSError):
    for _ in range(8):
        spare = socket.socket()
for s in held:
    s.sendall(b"\\0")
print(len(held) > 60, {s.recv(1) for s in held}, subprocess.call("true"))"""),
                     policy("a.test"), preexec_fn=few_open_files)
    assert result.stdout == "True {b'\\x00'} 0\n" and "ulimit -n" in result.stderr, result.stderr


def test_many_slow_readers_get_every_byte(box, net):
    content = os.urandom(12 << 20)
    net.tcp(FIRST, 7, lambda stream: stream.sendall(content))
    result = box.run(python("""
import hashlib, socket
waiting = [socket.create_connection(("a.test", 7)) for _ in range(12)]
print(*{hashlib.file_digest(s.makefile("rb"), "md5").hexdigest() for s in reversed(waiting)})"""), policy("a.test"))
    assert result.stdout == hashlib.md5(content).hexdigest() + "\n"


FILL = """
import contextlib, socket
s = socket.create_connection(("a.test", 7))
s.settimeout(0.5)
sent = 0
with contextlib.suppress(TimeoutError):
    while True:
        sent += s.send(bytes(65536))
"""


def test_a_writer_learns_that_the_host_is_gone_though_it_reads_nothing(box, net):
    def flood_then_reset(stream):
        stream.settimeout(0.5)
        with pytest.raises(TimeoutError):
            stream.sendall(bytes(200 << 20))
        wait_for((box.ws / "full").exists)
        stream.settimeout(None)
        reset(stream)

    net.tcp(FIRST, 7, flood_then_reset)
    source = FILL + 'open("full", "w"); s.settimeout(20); s.sendall(bytes(200 << 20))'
    assert "ConnectionResetError" in box.run(python(source), policy("a.test")).stderr


def upload_and_exit(box, net, read):
    """The command has ended, and the relay still holds some of what it sent."""
    net.tcp(FIRST, 7, read)
    run = box.start(python(FILL + "print(sent, flush=True)"), policy("a.test"))
    sent = int(run.stdout.readline())
    own = 2 if box.view == "private" else 1
    wait_for(lambda: len(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()) == own,
             "the end of all but the relay and the init")
    return run, sent


def test_a_slow_upload_is_finished_after_the_command(box, net):
    ended, received = threading.Event(), []

    def read_slowly(stream):
        ended.wait(60)
        count = 0
        for _ in range(14):
            count += len(stream.recv(1 << 18, socket.MSG_WAITALL))
            time.sleep(0.5)
        received.append(count + len(stream.makefile("rb").read()))

    run, sent = upload_and_exit(box, net, read_slowly)
    ended.set()
    assert box.finish(run).stderr == "" and wait_for(lambda: received) == [sent]


def test_an_upload_that_is_given_up_never_looks_whole(box, net):
    streams = []
    run, _ = upload_and_exit(box, net, lambda stream: streams.append(stream.dup()))
    wait_for(lambda: run.send_signal(signal.SIGINT) or run.poll() is not None, "execgate's end")
    assert "before all that was sent" in box.finish(run).stderr
    with streams[0] as stream, pytest.raises(ConnectionResetError):
        stream.makefile("rb").read()


def test_clients_that_close_before_they_are_connected_hold_nothing_up(box, net):
    net.tcp(FIRST, 7, echo)
    result = box.run(python("""
import socket
address = socket.gethostbyname("a.test")
for _ in range(300):
    with socket.socket() as s:
        s.setblocking(False), s.connect_ex((address, 7))"""), policy("a.test"))
    assert (result.returncode, result.stderr) == (0, "")


def test_half_a_line_that_is_held_back_is_not_lost_in_silence(box, net):
    net.tcp(FIRST, 7, echo)
    result = box.run(python("""
import socket
s = socket.create_connection(("a.test", 7))
s.sendall(b"GET http://b.test/"), s.shutdown(socket.SHUT_WR), print(s.recv(999))"""), policy("a.test"))
    assert "execgate: denied: a.test:7: It ended" in result.stdout


def test_a_known_address_outlasts_a_resolver_that_goes_down(box, web):
    run = box.start(python("""
import socket, time
address = socket.gethostbyname("a.test")
print(flush=True), input(), time.sleep(1.1)
print(socket.socket().connect_ex((address, 80)))"""), policy("a.test"), stdin=subprocess.PIPE)
    assert run.stdout.readline() == "\n"
    Path("/etc/resolv.conf").write_text(f"nameserver {FIRST}\n")
    assert box.finish(run, input="\n").stdout == "0\n"


def test_the_relay_works_where_packets_start_with_the_highest_ttl(box, web):
    Path("/proc/sys/net/ipv4/ip_default_ttl").write_text("255")
    assert box.run("curl -sm 20 a.test", policy("a.test")).stdout == f"a.test at {FIRST}\n"
