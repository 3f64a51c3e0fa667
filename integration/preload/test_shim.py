"""What only the preload back end does. test_hosts.py runs this file in gVisor too."""
import errno
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import need, wait_for
from network.hosts import FIRST, policy, python
from preload.modes import refusals
from terminal.console import state_of


def test_the_start_says_which_promises_lapse(preload):
    assert "--backend preload stops mistakes" in preload.run("true").stderr


def test_system_and_popen_work_in_threads(preload, calls):
    assert preload.run([calls, "pipes"]).returncode == 0


@pytest.fixture(params=["static", "script", "setuid"])
def unenterable(request, box):
    """`tool ARG` makes the file ARG."""
    need("busybox")
    if request.param == "setuid":
        Path(shutil.copy("/usr/bin/touch", box.bin / "tool")).chmod(0o4755)
    elif request.param == "script":
        box.install("tool", f"#!{shutil.which('busybox')} sh\n: > $1\n")
    else:
        shutil.copy(shutil.which("busybox"), box.bin / "touch")
        return "touch"
    return "tool"


def test_a_program_that_the_shim_cannot_enter_needs_a_rule(box, preload, unenterable):
    result = preload.run(f"{unenterable} by-default; {unenterable} by-rule",
                         {"default": "allow", "commands": {"allow": [f"{unenterable} by-rule"]}})
    assert os.listdir(box.ws) == ["by-rule"]
    assert "--backend preload cannot guard it, as it is" in refusals(result)[0]
    assert [record["decision"] for record in box.audit(unguarded=True)] == ["deny", "allow"]
    assert "unguarded" in box.execgate("log", box.audit_path).stdout


def test_such_a_program_can_be_approved_but_no_grant_covers_it(box, preload):
    need("busybox")
    box.install("build", "#!/bin/sh\nbusybox touch marker\n")
    run = preload.start(["build"], {"default": "allow", "commands": {"allow": ["build"]}})
    approver = box.approver()
    question = approver.question()
    assert question["title"] == "Run busybox touch marker, unguarded?"
    approver.answer(question)
    assert (box.finish(run).returncode, os.listdir(box.ws)) == (0, ["marker"])


def test_the_loader_is_no_way_to_start_one(box, preload):
    need("busybox", "ldd")
    loader = next(Path("/usr/lib").glob("*/ld-linux*.so*"))
    result = preload.run(f"{loader} {shutil.which('busybox')} touch no; {loader} /usr/bin/touch yes; "
                         f"ldd {loader.parent}/libm.so.6")
    assert (os.listdir(box.ws), len(refusals(result)), "libc.so" in result.stdout) == (["yes"], 1, True)


def test_it_denies_once_the_supervisor_is_gone(box, preload):
    run = preload.start("trap '' HUP; (: > ready; read line; touch marker; echo > /dev/tcp/127.0.0.1/81); :", stdin=-1)
    wait_for((box.ws / "ready").exists)
    folder = Path(f"/proc/{box.audit()[0]['pid']}/environ").read_text().split("LD_PRELOAD=")[1].split("\0")[0]
    run.kill()
    run.wait()
    result = box.finish(run, input="\n")
    shutil.rmtree(Path(folder).parent)
    assert set(refusals(result)) == {"execgate: denied: the supervisor cannot be reached"}
    assert "connect: Operation not permitted" in result.stderr and not (box.ws / "marker").exists()


def test_it_denies_once_the_library_is_gone(box, preload):
    run = preload.start("echo $LD_PRELOAD; read line; touch marker", stdin=-1)
    library = Path(run.stdout.readline().strip())
    library.unlink()
    assert "has been changed or removed" in refusals(box.finish(run, input="\n"))[0]
    assert not (box.ws / "marker").exists() and not library.parent.exists()


def test_a_request_needs_the_token_of_the_run(box, preload):
    run = preload.start("echo $LD_PRELOAD $EXECGATE_SHIM; read line", stdin=-1)
    library, address = run.stdout.readline().split()
    outsider = box.bare("touch marker", env={"LD_PRELOAD": library, "EXECGATE_SHIM": "0" * 32 + address[32:]})
    box.finish(run, input="\n")
    assert (outsider.returncode, os.listdir(box.ws), len(box.audit())) == (126, [], 1)


def test_a_resolver_of_the_programs_own_leaks_no_name(preload, hosts):
    query = python(r"""
import socket
client = socket.socket(type=socket.SOCK_DGRAM)
client.sendto(b"\0\1\1\0\0\1\0\0\0\0\0\0\1b\4test\0\0\1\0\1", ("127.0.0.1", 53))
client.recv(512)""")
    assert (preload.run(query, policy("a.test")).returncode, hosts.queries) == (1, [])
    assert (preload.run(query, policy(network="allow")).returncode, hosts.queries) == (0, ["b.test"])


@pytest.mark.parametrize("way", ["no-family", "long-address"])
def test_a_datagram_with_a_careless_address_is_judged(preload, hosts, calls, way):
    heard = []
    hosts.udp(FIRST, 123, lambda data: heard.append(data) or data)
    assert preload.run([calls, way, FIRST], policy()).returncode == errno.EPERM
    assert preload.run([calls, way, FIRST], policy(allowUdp=[f"{FIRST}:123"])).returncode == 0
    assert wait_for(lambda: heard) == [way.encode()]


@pytest.mark.parametrize("call", ["socket.getaddrinfo('localhost', 1)", "os.execv('/bin/true', ['true'])"])
def test_a_handled_signal_does_not_fail_a_call_that_asks_nobody(preload, call):
    run = preload.start(python(f"""
import os, signal, socket
signal.signal(signal.SIGHUP, lambda *_: None)
signal.set_wakeup_fd(os.open("handled", os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK))
print(os.getpid(), flush=True)
input()
os.write(1, b"calling\\n")
{call}"""), stdin=-1)
    caller = int(run.stdout.readline())
    run.send_signal(signal.SIGSTOP)
    try:
        print(file=run.stdin, flush=True)
        run.stdout.readline()
        wait_for(lambda: state_of(caller) == "S")
        os.kill(caller, signal.SIGHUP)
        wait_for((preload.box.ws / "handled").read_bytes)
    finally:
        run.send_signal(signal.SIGCONT)
    assert run.wait(30) == 0


def test_addresses_and_services_are_read_as_the_c_library_reads_them(box, preload):
    command = python("""
from socket import *
for case in [("127.1", 80, 0, SOCK_STREAM), ("::1", "80", 0, SOCK_DGRAM),
             (None, 5, AF_INET, SOCK_STREAM, 0, AI_PASSIVE),
             (None, 5, AF_INET6, SOCK_STREAM), ("localhost", "http", AF_INET, SOCK_STREAM, 0, AI_CANONNAME),
             ("fe80::1%lo", 1, 0, SOCK_STREAM), ("192.0.2.9", 1, AF_INET6, SOCK_STREAM, 0, AI_V4MAPPED),
             ("a.test", 1, 0, 0, 0, AI_NUMERICHOST), ("127.0.0.1", "no-such", 0, SOCK_STREAM), ("::1", 1, 99)]:
    try:
        print(getaddrinfo(*case)[0])
    except gaierror as error:
        print(error)
print(gethostbyname_ex("localhost")[2][0])""")
    bare = box.bare(command)
    assert (bare.returncode, preload.run(command).stdout) == (0, bare.stdout)


def test_a_sandbox_of_roots_may_change_user(box, preload):
    box.user = 0
    (box.ws / "open").mkdir()
    (box.ws / "open").chmod(0o777)
    result = preload.run("setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'touch open/yes; touch open/no'",
                         {"default": "allow", "commands": {"deny": ["touch open/no"]}})
    assert (os.listdir(box.ws / "open"), len(refusals(result))) == (["yes"], 1), result.stderr


@pytest.mark.parametrize("change", ["--egid 65534", "--reuid 65534 --regid 65534"])
def test_a_change_of_user_does_not_shed_the_shim(box, preload, change):
    """The loader ignores the library where ids differ, and where it lies in a folder of root's alone."""
    box.user = 0
    (private := box.root / "private").mkdir(0o700)
    (box.ws / "open").mkdir()
    (box.ws / "open").chmod(0o777)
    result = preload.run(f"setpriv {change} --clear-groups env touch open/no",
                         {"default": "allow", "commands": {"deny": ["touch open/no"]}}, env={"TMPDIR": str(private)})
    assert (os.listdir(box.ws / "open"), len(refusals(result))) == ([], 1), result.stderr
