"""Records reach the organisation's collector, whatever the user does."""
import contextlib
import hashlib
import json
import os
import socket
import threading
from pathlib import Path

import pytest

from harness import USER, wait_for
from machine import MS_BIND, MS_REC, mount
from policy.policy_helpers import NO_TOUCH, OPEN, organisation

SOCKET = "/run/collector.sock"
any_view = pytest.mark.only(setting="laptop", reason="the supervisor writes the records in any view")


class Collector:
    def __init__(self, kind=socket.SOCK_DGRAM, path=SOCKET):
        self.socket, self.path, self.messages = socket.socket(socket.AF_UNIX, kind), path, []
        self.socket.bind(path)
        os.chmod(path, 0o666)
        if kind != socket.SOCK_DGRAM:
            self.socket.listen()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            source = self.socket if self.socket.type == socket.SOCK_DGRAM else self.socket.accept()[0]
            is_stream = source.type == socket.SOCK_STREAM
            for message in source.makefile("rb") if is_stream else iter(lambda: source.recv(65536), b""):
                self.messages.append(message)

    def records(self):
        """Once a run has ended."""
        wait_for(lambda: self.messages and b'"kind":"end"' in self.messages[-1], "the end record")
        return [json.loads(message[message.index(b"{"):]) for message in self.messages]

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        os.unlink(self.path)


@pytest.fixture
def own_dev():
    """A /dev of the test's own, without the real machine's system log."""
    own = Path("/run/own-dev")
    own.mkdir()
    mount("tmpfs", own, "tmpfs", options="mode=755")
    for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"):
        (own / name).mkdir() if Path("/dev", name).is_dir() else (own / name).touch()
        mount(f"/dev/{name}", own / name, flags=MS_BIND)
    mount(own, "/dev", flags=MS_BIND | MS_REC)
    assert not os.path.lexists("/dev/log")


def own_log(box):
    return [json.loads(line) for line in box.audit_path.read_text().splitlines()]


def test_a_run_starts_and_ends_with_a_record(box):
    installed = organisation({"commands": {"deny": ["mkfifo *"]}})
    box.run("touch a; exit 7", NO_TOUCH)
    start, *decisions, end = own_log(box)
    assert {key: start[key] for key in ("kind", "user", "uid", "host", "workspace", "view", "version")} == {
        "kind": "start", "user": "agent", "uid": USER, "host": socket.gethostname(), "workspace": str(box.ws),
        "view": box.view, "version": box.execgate("--version").stdout.split()[1]}
    assert [(policy["path"], policy["layer"], policy["sha256"]) for policy in start["policies"]] == [
        (str(path), layer, hashlib.sha256(path.read_bytes()).hexdigest())
        for path, layer in ((installed, "organisation"), (box.outside / "policy.json", "run"))]
    assert (end["kind"], end["status"], end["denials"]) == ("end", 7, 1)
    assert {record["run"] for record in [*decisions, end]} == {start["run"]}
    assert {"v", "time", "pid", "target", "decision", "asked", "by", "rule", "parent"} <= start.keys() & end.keys()
    assert box.execgate("log", box.audit_path).stderr == ""
    assert box.execgate("log", "--json", box.audit_path).stdout == box.audit_path.read_text()
    box.run("true")
    assert own_log(box)[-1]["run"] != start["run"]


@any_view
@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_STREAM, socket.SOCK_SEQPACKET])
def test_the_socket_gets_what_the_runs_log_gets(box, kind):
    collector = Collector(kind)
    organisation({"audit": {"socket": SOCKET}})
    box.run("touch a; mkdir b", NO_TOUCH)
    assert collector.records() == own_log(box) and len(box.audit()) == 3


@any_view
def test_users_cannot_turn_it_off(box):
    collector = Collector()
    organisation({"audit": {"socket": SOCKET}})
    policy = json.dumps({"mode": "report", "audit": {"socket": "/run/none", "syslog": False}})
    box.execgate("run", "--audit", "/dev/null", "--policy", policy, "--", "true")
    assert [record["target"] for record in collector.records()] == ["", "true", ""]
    assert "is refused" in box.run("true", flags=["--backend", "preload"]).stderr


@any_view
@pytest.mark.parametrize("path, audit, limit",
                         [(SOCKET, {"socket": SOCKET}, 65536), ("/dev/log", {"syslog": True}, 8192)])
def test_a_long_command_fits_one_message(box, own_dev, path, audit, limit):
    collector = Collector(path=path)
    organisation({"audit": audit})
    assert box.run(["true", "\1" * 60_000, "a" * 60_000, "last"]).returncode == 0
    start, command, end = collector.records()
    assert command["truncated"] and command["argv"][-1] == "last" and max(map(len, collector.messages)) < limit
    header = f"<86>execgate[{start['pid']}]: " if "syslog" in audit else ""
    assert all(message.startswith(header.encode() + b"{") for message in collector.messages)


@any_view
def test_nothing_runs_without_the_collector(box):
    organisation({"audit": {"socket": SOCKET}})
    result = box.run("mkdir made")
    assert result.returncode == 125 and SOCKET in result.stderr and not os.listdir(box.ws)
    doctor = box.execgate("doctor", "--json")
    [check] = [check for check in json.loads(doctor.stdout)["checks"] if check["status"] == "missing"]
    assert doctor.returncode == 1 and check["name"] == "policy" and SOCKET in check["detail"]

    organisation({"mode": "report", "audit": {"socket": SOCKET}})
    result = box.run("mkdir made; true")
    assert result.stderr.count(SOCKET) == 1 and os.listdir(box.ws) == ["made"]


@any_view
def test_actions_are_denied_while_the_collector_is_away(box):
    collector = Collector()
    organisation({"audit": {"socket": SOCKET}})
    run = box.start("while echo ready; read name; do mkdir $name; done", OPEN, stdin=-1)

    def make(name):
        print(name, file=run.stdin, flush=True)
        run.stdout.readline()
    run.stdout.readline()
    collector.close()
    make("unheard")
    collector = Collector()
    make("heard")
    box.finish(run)
    assert os.listdir(box.ws) == ["heard"] and collector.records()[0]["target"] == "mkdir heard"
    assert [(record["decision"], record["by"]) for record in box.audit(target="mkdir unheard")] == [("deny", "error")]


@any_view
def test_a_stalled_collector_denies_and_does_not_hang(box):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stalled:
        stalled.bind(SOCKET)
        os.chmod(SOCKET, 0o666)
        organisation({"audit": {"socket": SOCKET}})
        result = box.run("for i in $(seq 1000); do /bin/true $(printf %09000d 0) || break; done; mkdir made", OPEN)
    assert "its reader has stalled" in result.stderr and not os.listdir(box.ws)


@any_view
def test_a_live_run_takes_up_a_new_collector(box):
    run = box.start("echo ready; read; mkdir made; true", OPEN, stdin=-1)
    run.stdout.readline()
    collector = Collector()
    organisation({"audit": {"socket": SOCKET}})
    box.finish(run, input="\n")
    changed, command, end = collector.records()
    assert (changed["kind"], changed["user"], len(changed["policies"])) == ("policy", "agent", 2)
    assert command["target"] == "mkdir made"
