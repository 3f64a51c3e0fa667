"""socket_cases.py HOST: prints what sockets do, for comparing a run under execgate with one without.

HOST echoes on port 7, greets on 8, refuses on 9, resets on 10, and never answers on 11.
"""
import ctypes
import errno
import fcntl
import os
import select
import signal
import socket
import struct
import sys
import tempfile
import threading
import time
from socket import AF_INET, AF_INET6, AF_UNIX, IPPROTO_TCP, SOCK_DGRAM, SOL_SOCKET, socket as Socket

HOST = socket.gethostbyname(sys.argv[1])
CASES = []
case = CASES.append


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, "timeout")


def round_trip(s):
    s.setblocking(True)
    s.sendall(b"ping")
    return s.recv(4)


def settle(s):
    select.select([], [s], [], 30)
    return s.getsockopt(SOL_SOCKET, socket.SO_ERROR)


@case
def options_flags_and_epoll_set_before_connect():
    with Socket(AF_INET, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as s, select.epoll() as epoll:
        s.setsockopt(IPPROTO_TCP, socket.TCP_NODELAY, 1)
        epoll.register(s, select.EPOLLOUT)
        return (s.connect_ex((HOST, 7)), [events for _, events in epoll.poll(30)], settle(s),
                s.connect_ex((HOST, 7)), s.connect_ex((HOST, 7)), s.getsockopt(IPPROTO_TCP, socket.TCP_NODELAY),
                fcntl.fcntl(s, fcntl.F_GETFL), fcntl.fcntl(s, fcntl.F_GETFD), round_trip(s))


@case
def blocking_connect():
    with Socket() as s:
        return s.connect_ex((HOST, 7)), os.get_blocking(s.fileno()), s.connect_ex((HOST, 7)), round_trip(s)


@case
def bind_first():
    with Socket() as s:
        s.bind(("", 0))
        port = s.getsockname()[1]
        s.connect((HOST, 7))
        return s.getsockname()[1] == port, round_trip(s)


@case
def ipv6_socket_to_a_mapped_address():
    with Socket(AF_INET6) as s:
        s.connect(("::ffff:" + HOST, 7))
        return round_trip(s)


@case
def probe_for_a_free_port():
    results = []
    for kind in (socket.SOCK_STREAM, SOCK_DGRAM):
        with Socket(AF_INET, kind) as probe, Socket(AF_INET, kind) as rival:
            probe.bind(("127.0.0.1", 0))
            address = probe.getsockname()
            results.append(outcome(rival.bind, address))
        with Socket(AF_INET, kind) as s:
            results.append(outcome(s.bind, address))
    return results


@case
def refused_port():
    with Socket() as s, Socket() as other:
        other.setblocking(False)
        late = other.connect_ex((HOST, 9))
        return (s.connect_ex((HOST, 9)), s.connect_ex((HOST, 7)), round_trip(s),
                settle(other) if late == errno.EINPROGRESS else late)


@case
def closed_loopback_port_then_its_server():
    with Socket() as s, Socket() as other:
        other.setblocking(False)
        results = [s.connect_ex(("127.0.0.1", 4567)), other.connect_ex(("127.0.0.1", 4567)), settle(other)]
        with socket.create_server(("0.0.0.0", 4567)):
            return results, s.connect_ex(("127.0.0.1", 4567))


@case
def half_close_and_a_server_that_speaks_first():
    with socket.create_connection((HOST, 7)) as s, socket.create_connection((HOST, 8)) as greeted:
        s.sendall(b"no line end")
        first = s.recv(11, socket.MSG_WAITALL)
        s.sendall(b"\n")
        s.shutdown(socket.SHUT_WR)
        return first, s.makefile("rb").read(), greeted.recv(100)


@case
def reset():
    with socket.create_connection((HOST, 10)) as s:
        s.sendall(b"\0")
        return outcome(s.recv, 1)


@case
def a_host_that_never_answers():
    def interrupt(*_):
        raise OSError(errno.EINTR, "")
    signal.signal(signal.SIGALRM, interrupt)
    with Socket() as s, Socket() as timed, Socket() as limited:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        results = [outcome(s.connect, (HOST, 11))]
        s.setblocking(False)
        timed.settimeout(0.1)
        limited.setsockopt(SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 50000))
        return results, s.connect_ex((HOST, 11)), outcome(timed.connect, (HOST, 11)), limited.connect_ex((HOST, 11))


@case
def connect_in_a_fork_after_the_parent_closed():
    s = Socket()
    if (child := os.fork()) == 0:
        time.sleep(0.5)
        os._exit(s.connect_ex((HOST, 7)))
    s.close()
    return os.waitpid(child, 0)[1]


@case
def descriptor_passing():
    left, right = socket.socketpair()
    with Socket() as s:
        socket.send_fds(left, [b"x"], [s.fileno()])
    with Socket(fileno=socket.recv_fds(right, 1, 1)[1][0]) as s:
        return s.connect_ex((HOST, 7)), round_trip(s)


@case
def own_listeners():
    results = []
    for family, listen, reach in ((AF_INET, "127.0.0.1", "0.0.0.0"), (AF_INET6, "::1", "::1"),
                                  (AF_INET6, "::", "192.0.2.1")):
        with socket.create_server((listen, 0), family=family, dualstack_ipv6=listen == "::") as server:
            with socket.create_connection((reach, server.getsockname()[1])) as s:
                results.append(server.accept()[1][1] == s.getsockname()[1])
    return results


@case
def unix_sockets():
    results = []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for name in (f"{folder}/s", "\0cases"):
            with Socket(AF_UNIX) as server, Socket(AF_UNIX) as s, Socket(AF_UNIX) as queued:
                results.append(s.connect_ex(name))
                server.bind(name)
                results.append(s.connect_ex(name))
                server.listen(0)
                results.append(s.connect_ex(name))
                threading.Timer(0.1, server.accept).start()
                results += [queued.connect_ex(name), server.listen(9), s.connect_ex(name)]
            results.append(Socket(AF_UNIX).connect_ex(name))
    return results


@case
def datagrams_between_own_sockets():
    results = []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for family, here, there in ((AF_INET, ("127.0.0.1", 0), ("127.0.0.1", 0)), (AF_INET6, ("::1", 0), ("::1", 0)),
                                    (AF_UNIX, f"{folder}/d", "\0d")):
            with Socket(family, SOCK_DGRAM) as server, Socket(family, SOCK_DGRAM) as s:
                server.bind(here)
                s.bind(there)
                for message in (b"one", b"", b"three"):
                    s.sendto(message, server.getsockname())
                results += [server.recv(9), server.recvfrom(9) == (b"", s.getsockname()), server.recvmsg(2)[:3],
                            outcome(server.recvfrom, 9, socket.MSG_DONTWAIT), outcome(s.send, b"x")]
                s.connect(server.getsockname())
                threading.Timer(0.05, os.write, (s.fileno(), b"late")).start()
                results += [server.recvfrom(9)[0], s.getsockopt(SOL_SOCKET, socket.SO_TYPE)]
    return results


@case
def interfaces():
    with Socket(AF_INET, SOCK_DGRAM) as s:
        s.connect(("203.0.113.99", 9))
        return s.getsockname()[0], fcntl.ioctl(s, 0x8915, struct.pack("40s", b"lo"))[20:24], socket.if_nameindex()[0]


@case
def bad_arguments():
    with open(os.devnull) as file, Socket() as s:
        libc = ctypes.CDLL(None, use_errno=True)
        address = struct.pack("H14x", AF_INET6)
        calls = [(-1, address, 16), (file.fileno(), address, 16), (s.fileno(), None, 16), (s.fileno(), address, 4),
                 (s.fileno(), address, 999), (s.fileno(), address + bytes(12), 28)]
        return [(libc.connect(*arguments), ctypes.get_errno()) for arguments in calls]


for each in CASES:
    print(each.__name__, each(), flush=True)
