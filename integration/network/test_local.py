"""Listeners on this host: the sandbox's own, other programs', other sandboxes'."""
import os
import socket
import subprocess

import pytest

from containers import stock_container
from harness import USER, need, wait_for
from network.hosts import FIRST, GATEWAY, OWN, echo, policy, python

SERVE = "exec /usr/bin/python3 -u -m http.server 8000"
CONNECT_UNIX = """
import socket, sys
print(*[socket.socket(socket.AF_UNIX).connect_ex(name.replace("@", "\\0")) for name in sys.argv[1:]])"""


@pytest.mark.parametrize("opened_by", [None, "allowListen", "container"])
def test_a_dev_server_answers_other_hosts_only_where_its_port_is_opened(box, net, opened_by):
    box.write("page", "hello\n")
    argv = box.run_argv(f"({SERVE} > /dev/null) & until curl -s {OWN}:8000/page; do sleep .1; done; wait",
                        policy(allowListen=[8000 if opened_by == "allowListen" else 8001]))
    run = stock_container(box, argv, USER) if opened_by == "container" else box.spawn(argv)
    assert run.stdout.readline() == "hello\n"
    assert box.bare("curl -s localhost:8000/page").stdout == "hello\n"
    is_open = bool(opened_by) or box.setting == "container"
    with net.far_side():
        assert box.bare(f"curl -s {OWN}:8000/page").stdout == "hello\n" * is_open
    records = [(record["target"], record["decision"]) for record in box.audit(kind="network")]
    assert records == [("listen:0.0.0.0:8000", "allow")] * is_open
    assert not is_open or GATEWAY in wait_for(lambda: (line := run.stderr.readline()).startswith(GATEWAY) and line)


@pytest.mark.only(setting=["laptop", "shared"], reason="a container's ports are its operator's to publish")
@pytest.mark.parametrize("prelude", [
    f"s = socket.socket(); s.bind(('{OWN}', 8000))",
    "s = socket.socket(socket.AF_INET6); s.bind(('::', 8000))",
    "s = socket.socket()",
    f"s = socket.socket(); s.setblocking(False); s.connect_ex(('{FIRST}', 7)); s.shutdown(socket.SHUT_RDWR)",
], ids=["own address", "both families", "unbound", "after a connect"])
def test_no_way_of_listening_answers_other_hosts(box, net, prelude):
    with net.far_side():
        deaf = net.cleanup.enter_context(socket.create_server((FIRST, 7)))
        deaf.setsockopt(socket.IPPROTO_IP, 21, 255)  # IP_MINTTL
    run = box.start(python(f"""import contextlib, socket\n{prelude}
with contextlib.suppress(OSError):
    s.listen()
print(s.getsockname()[1], flush=True), input()"""), policy(FIRST), stdin=subprocess.PIPE)
    port = int(run.stdout.readline())
    with net.far_side():
        for address in OWN, "2001:db8::1":
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection((address, port))


@pytest.mark.parametrize("rules, reached", [
    (policy(), False), (policy("**"), False), (policy(network="allow"), False), (policy("localhost:81"), False),
    (policy("localhost"), True), (policy("localhost:80"), True), (policy("127.0.0.1"), True),
    (policy("*.localhost"), True),
])
def test_other_loopback_listeners_need_a_rule(box, net, rules, reached):
    net.web("127.0.0.1")
    result = box.run("curl -s localhost 0.0.0.0 '[::ffff:127.0.0.1]'", rules)
    assert len(net.requests) == 3 * reached and ("policy allow network localhost:80" in result.stderr) != reached


@pytest.mark.only(view="shared", reason="the private view shares no port with the host")
def test_sharing_a_port_with_an_outsider_does_not_make_it_ones_own(box):
    share = "import socket; server = socket.create_server(('127.0.0.1', 8000), reuse_port=True)\n"
    outsider = box.spawn(python(share + "print(flush=True); input()"), stdin=subprocess.PIPE)
    outsider.stdout.readline()
    assert box.run(python(share + "print(socket.socket().connect_ex(('127.0.0.1', 8000)))")).stdout == "1\n"


def test_no_rule_opens_another_sandbox(box, net):
    other = box.spawn([box.binary, "run", "--policy", '{"default": "allow", "allowListen": [8000]}', "--",
                       "bash", "-c", SERVE])
    other.stdout.readline()
    assert box.bare("curl -s localhost:8000").returncode == 0
    result = box.run(f"curl -s 127.0.0.1:8000 {OWN}:8000", policy("localhost", OWN))
    assert result.stdout == "" and result.stderr.count("Another sandbox") == 2


def test_unix_sockets_of_outside_processes_need_a_rule(box, net):
    allowed, denied = (net.unix(box.ws / name, echo) for name in ("allowed", "denied"))
    net.unix("\0open", echo), net.unix("\0shut", echo)
    (box.ws / "link").symlink_to(denied)
    result = box.run(python(CONNECT_UNIX, "allowed", "@open", denied, "link", "@shut"),
                     policy("**", "localhost", network="allow", allowSockets=[allowed, "@open"]))
    assert result.stdout == "0 0 1 1 1\n" and f"denied: connect to unix:{denied}" in result.stderr


def test_an_entry_follows_the_users_links_but_not_the_sandboxs(box, net):
    agent, other = (net.unix(box.outside / name, echo) for name in ("agent", "other"))
    (box.outside / "current").symlink_to(agent)
    plant = f"import os; os.symlink('{other}', 'db.sock'); os.symlink('{box.outside}', 'run')"
    rules = policy(allowSockets=["db.sock", "run", str(box.outside / "current")])
    for prelude in (plant, ""):
        assert box.run(python(prelude + CONNECT_UNIX, agent, other, "db.sock"), rules).stdout == "0 1 1\n"


def test_an_own_name_of_another_type_does_not_open_an_outsiders(box, net):
    net.unix("\0name", echo)
    prelude = "import socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); s.bind('\\0name'); s.listen()"
    assert box.run(python(prelude + CONNECT_UNIX, "@name")).stdout == "1\n"


def test_own_unix_sockets_work_on_an_overlay(box):
    layers = box.outside
    subprocess.run(f"""cd {layers} && mkdir lower top && mount -t tmpfs none top && mkdir top/upper top/work &&
        chown {USER} top/upper && mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off \\
        none {box.ws}""", shell=True, check=True)
    prelude = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('s'); s.listen()"
    assert box.run(python(prelude + CONNECT_UNIX, "s")).stdout == "0\n"


def test_container_daemons_and_control_sockets_are_refused_whatever_the_policy_says(box, net):
    paths = [net.unix(box.outside / name, echo) for name in ("docker.sock", "podman.sock", "engine")]
    result = box.run(python(CONNECT_UNIX, *paths, box.control), policy(allowSockets=[str(box.outside)]),
                     env={"DOCKER_HOST": f"unix://{paths[2]}"})
    assert result.stdout == "1 1 1 1\n" and result.stderr.count("container daemon") == 3


def test_a_signed_commit_through_a_key_agent(box):
    need("ssh-agent", "git")
    agent = box.outside / "agent"
    box.spawn(["ssh-agent", "-D", "-a", agent])
    wait_for(agent.exists)
    box.env["SSH_AUTH_SOCK"] = str(agent)
    box.bare(f"ssh-keygen -qt ed25519 -N '' -f {box.outside}/key && ssh-add {box.outside}/key && git init -q &&"
             f"cp {box.outside}/key.pub .", timeout=60)
    commit = ("git -c user.name=n -c user.email=n@a.test -c gpg.format=ssh -c user.signingkey=key.pub "
              "commit -qS --allow-empty -m signed")
    assert box.run(commit, policy()).returncode != 0
    assert box.run(commit, policy(allowSockets=["$SSH_AUTH_SOCK"])).returncode == 0
    assert "SSH SIGNATURE" in box.bare("git cat-file commit HEAD").stdout


def test_unix_datagrams_reach_only_allowed_sockets(box):
    receivers = {name: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for name in ("allowed", "denied")}
    for name, receiver in receivers.items():
        receiver.bind(str(box.ws / name))
        receiver.setblocking(False)
        os.chmod(box.ws / name, 0o666)
    box.run(python("""
import contextlib, socket
fresh, (paired, _) = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), socket.socketpair(type=socket.SOCK_DGRAM)
for s in fresh, fresh.dup(), paired:
    for attempt in lambda: s.sendmsg([b"x"], [], 0, "denied"), lambda: s.connect("denied") or s.send(b"x"):
        with contextlib.suppress(OSError):
            attempt()
fresh.sendto(b"hello", "allowed")"""), policy(allowSockets=[str(box.ws / "allowed")]))
    assert receivers["allowed"].recv(9) == b"hello"
    with pytest.raises(BlockingIOError):
        receivers["denied"].recv(9)


def test_datagrams_reach_an_abstract_name_only_where_it_is_listed(box):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("\0notify")
        for word, listed in ("unlisted", []), ("listed", ["@notify"]):
            box.run(python(f"import socket; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)"
                           f".sendto(b'{word}', '\\0notify')"), policy(allowSockets=listed))
        assert receiver.recv(9) == b"listed"


def test_waiting_for_a_server_at_the_hosts_own_address_asks_nothing(box, net):
    result = box.run(python(f"import socket; print(socket.socket().connect_ex(('{OWN}', 80)))"), policy(network="ask"))
    assert (result.stdout, result.stderr) == ("111\n", "")
