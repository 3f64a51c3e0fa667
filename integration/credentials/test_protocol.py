"""HTTP through the relay behaves as it does without it, and ambiguous requests go nowhere."""
import hashlib
import re
import subprocess
import threading
from pathlib import Path

from credentials.service import KEY, policy, relays_of
from harness import needs_release_build, wait_for
from network.hosts import FIRST

CURL = 'curl -sS --oauth2-bearer "$DEPLOY_TOKEN" '
CONNECT = """
import socket, ssl
def connect():
    return ssl.create_default_context().wrap_socket(socket.create_connection(("api.test", 443)),
                                                    server_hostname="api.test")
HEAD = b"Host: api.test\\r\\nAuthorization: proxy-managed\\r\\n"
"""


def python(source):
    return ["/usr/bin/python3", "-c", CONNECT + source]


def test_events_are_not_buffered(box, service):
    client = box.start(CURL + "-N https://api.test/events", policy())
    assert client.stdout.readline() == "data: first\n"
    service.go_on.set()
    assert client.stdout.read() == "\ndata: last\n\n" and client.wait() == 0


def test_either_side_sees_the_other_leave(box, service):
    assert box.run(CURL + "https://api.test/events/cut", policy()).returncode != 0
    box.start(python(r"""
stream = connect()
stream.sendall(b"GET /events/for-ever HTTP/1.1\r\n" + HEAD + b"\r\n")
stream.recv(1)
stream.close()
input()"""), policy(), stdin=subprocess.PIPE)
    assert service.client_left.wait(30)


def test_keep_alive_and_pipelining(box, service):
    box.run(CURL + "'https://api.test/[1-20]'", policy())
    assert (service.connections, service.values()) == (1, [f"Bearer {KEY}"] * 20)
    result = box.run(python(r"""
stream = connect()
request = b"GET / HTTP/1.1\r\n" + HEAD
stream.sendall((request + b"\r\n") * 1500 + request + b"Connection: close\r\n\r\n")
print(stream.makefile("rb").read().count(b"HTTP/1.1 200"))"""), policy())
    assert result.stdout == "1501\n", result.stderr


def test_many_connections_leave_no_descriptors(box, service):
    run = box.start(f"{CURL} https://api.test/ >/dev/null; echo; read; "
                    f"{CURL} -Z -H 'Connection: close' 'https://api.test/[1-100]' >/dev/null; echo; read",
                    policy(), stdin=subprocess.PIPE)
    run.stdout.readline()
    descriptors = Path(f"/proc/{relays_of(run)[0]}/fd")
    before = len(list(descriptors.iterdir()))
    print(file=run.stdin, flush=True)
    run.stdout.readline()
    assert service.values() == [f"Bearer {KEY}"] * 101
    wait_for(lambda: len(list(descriptors.iterdir())) <= before, "the relay's sockets to close")


@needs_release_build
def test_large_bodies_pass_whole_in_flat_memory(box, service):
    data = bytes(range(256)) * (1 << 18)
    box.write("big", data)
    run = box.start(f"""{CURL} https://api.test/; echo; read
        {CURL} -T big https://api.test/; echo; {CURL} -T - https://api.test/ <big; echo
        {CURL} https://api.test/zeros/64 | (sleep 0.3; wc -c); read""", policy(), stdin=subprocess.PIPE)

    def peak_kilobytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{relays_of(run)[0]}/status").read_text())[1])
    run.stdout.readline()
    before = peak_kilobytes()
    print(file=run.stdin, flush=True)
    assert [run.stdout.readline().strip() for _ in range(3)] == [hashlib.sha256(data).hexdigest()] * 2 + [str(64 << 20)]
    assert service.values("Transfer-Encoding")[1:3] == [None, "chunked"]
    assert peak_kilobytes() - before < 8192


def test_websocket(box, service):
    result = box.run(python(r"""
stream = connect()
stream.sendall(b"GET /socket HTTP/1.1\r\n" + HEAD + b"Connection: Upgrade\r\nUpgrade: websocket\r\n"
               b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
reader = stream.makefile("rb")
assert b" 101 " in reader.readline()
while reader.readline() != b"\r\n":
    pass
stream.sendall(b"\x81\x83\0\0\0\0hi ")
print(reader.read(reader.read(2)[1]).decode())"""), policy())
    assert result.stdout == f"hi Bearer {'*' * len(KEY)}\n", result.stderr
    assert service.values() == [f"Bearer {KEY}"]


def test_malformed_and_smuggled_requests_are_refused(box, service):
    result = box.run(python(r"""
hidden = b"GET /hidden HTTP/1.1\r\nHost: other.test\r\nAuthorization: proxy-managed\r\n\r\n"
post = b"POST / HTTP/1.1\r\n" + HEAD
for request in [hidden, b"GET https://other.test/ HTTP/1.1\r\n" + HEAD + b"\r\n", post + b"Host: other.test\r\n\r\n",
                post + b"Content-Length: 99\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" + hidden,
                post + b"Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n", post + b"X: " + b"x" * 1000000, b"junk\n"]:
    stream = connect()
    stream.sendall(request)
    reply = stream.makefile("rb").read()
    print(reply[:12].decode(), b"execgate: refused a request" in reply)"""), policy())
    assert result.stdout == "HTTP/1.1 400 True\n" * 7, result.stderr
    assert service.requests == []


def test_kept_alive_client_can_repeat_a_get_with_a_body(box, service):
    result = box.run(python("""
import http.client
client = http.client.HTTPSConnection("api.test")
for _ in range(3):
    client.request("GET", "/", b"{}", {"Authorization": "proxy-managed"})
    client.getresponse().read()"""), policy())
    assert service.values() == [f"Bearer {KEY}"] * 3, result.stderr


def test_host_that_never_shakes_hands_is_dropped_with_its_client(box, service, internet):
    dropped = threading.Event()

    def keep_silent(stream):
        while stream.recv(4096):
            pass
        dropped.set()
    internet.tcp(FIRST, 8443, keep_silent)
    box.start(python("""
import struct
stream = ssl.create_default_context().wrap_socket(socket.create_connection(("api.test", 8443)),
                                                  server_hostname="api.test")
stream.sendall(b"GET")
stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
stream.close()
input()"""), policy(), stdin=subprocess.PIPE)
    assert dropped.wait(30)


def test_reply_that_is_compressed_against_the_request_gives_nothing_away(box, service):
    result = box.run(f"{CURL} https://api.test/packed/gzip; {CURL} --compressed https://api.test/packed/br", policy())
    assert result.stdout.startswith(f"{'.' * 100000} Bearer {'*' * len(KEY)}execgate: ")
    assert "compressed against the request" in result.stdout
